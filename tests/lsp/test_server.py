"""`bnql lsp` through a real client. `BNQL` names the command."""

import asyncio
import json
import os
import subprocess

import pytest
import pytest_lsp
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

BNQL = os.environ.get("BNQL", "bnql")
HEAD = 'data "t.csv"\ntarget outcome\n'
TABLE = "年齢😀,blood group,dose,outcome\n" + "".join(
    f"{row % 50},{['A', 'AB+', ''][row % 3]},{row % 3},{['ill', 'well'][row % 2]}\n" for row in range(90)
)
pytestmark = pytest.mark.asyncio


@pytest_lsp.fixture(config=ClientServerConfig(server_command=[BNQL, "lsp"]))
async def client(lsp_client: LanguageClient):
    await lsp_client.initialize_session(types.InitializeParams(capabilities=client_capabilities("neovim")))
    yield
    await lsp_client.shutdown_session()


class Editor:
    """One unsaved file. In its text, `|` is the cursor."""

    def __init__(self, client, folder):
        self.client, self.folder, self.version = client, folder, 0
        self.file = types.TextDocumentIdentifier((folder / "my model.bn").as_uri())
        (folder / "t.csv").write_text(TABLE, encoding="utf-8")

    async def type(self, marked):
        lines = marked.split("|")[0].split("\n")
        self.cursor = types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)
        self.text, self.version = marked.replace("|", ""), self.version + 1
        if self.version == 1:
            item = types.TextDocumentItem(self.file.uri, "bnql", 1, self.text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            file = types.VersionedTextDocumentIdentifier(version=self.version, uri=self.file.uri)
            change = types.TextDocumentContentChangeWholeDocument(self.text)
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(file, [change]))
        await self.client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        return self.client.diagnostics[self.file.uri]

    def at(self, place):
        units = self.text.split("\n")[place.start.line].encode("utf-16-le")
        return units[2 * place.start.character : 2 * place.end.character].decode("utf-16-le")

    async def offers(self, marked):
        await self.type(marked)
        items = await self.client.text_document_completion_async(types.CompletionParams(self.file, self.cursor))
        return {item.text_edit.new_text for item in items}

    async def hover(self, marked):
        await self.type(marked)
        return (await self.client.text_document_hover_async(types.HoverParams(self.file, self.cursor))).contents.value

    async def definition(self, marked):
        await self.type(marked)
        return await self.client.text_document_definition_async(types.DefinitionParams(self.file, self.cursor))


@pytest.fixture
def editor(client, tmp_path):
    return Editor(client, tmp_path)


async def test_a_slip_is_placed_in_any_script_and_has_a_fix(editor):
    [found] = await editor.type(HEAD + "model m { `年齢😀`, dosse -> outcome }")
    assert editor.at(found.range) == "dosse"
    request = types.CodeActionParams(editor.file, found.range, types.CodeActionContext([found]))
    [action] = await editor.client.text_document_code_action_async(request)
    assert [(edit.range, edit.new_text) for edit in action.edit.changes[editor.file.uri]] == [(found.range, "dose")]


@pytest.mark.parametrize("half", ["model m =", "model m {", "posterior tan(", 'predict tan() on "n', "ignore dose,"])
async def test_a_half_written_line_does_not_silence_the_rest(editor, half):
    found = await editor.type(f"{HEAD}{half}\nposterior naive_bays()\nscore tan() by marginl")
    assert [it.range.start.line for it in found] == [2, 3, 4]
    assert [editor.at(it.range) for it in found[1:]] == ["naive_bays", "marginl"]


async def test_a_warning_lies_on_the_name_that_it_is_about(editor):
    [found] = await editor.type(HEAD + 'column rare = `blood group` == "AB"\nposterior tan()')
    assert (found.severity, editor.at(found.range)) == (types.DiagnosticSeverity.Warning, "rare")


@pytest.mark.parametrize(
    ("line", "some", "absent"),
    [
        ("eva|", {"evaluate", "column", "most probable"}, "dose"),
        ("ignore |", {"`blood group`", "`年齢😀`", "dose"}, "tan"),
        ("posterior k|", {"kdb", "explore"}, "evaluate"),
        ("posterior kdb(|", {"k = ", "alpha = "}, "depth = "),
        ("posterior tan() |", {"of", "given", "with"}, "on"),
        ("posterior tan() given `blood group` = |", {"A", '"AB+"'}, "ill"),
        ('filter `blood group` == "|', {'"A"', '"AB+"'}, "dose"),
        ("evaluate tan() with folds = 3, |", {"repeats = ", "positive = "}, "explain = "),
        ("evaluate tan()\n  with positive = |", {"ill", "well"}, "A"),
        ("score tan() by marginal, |", {"supervised", "bic"}, "cml"),
        ("family f(size = 2) {\n  take(features, s|)\n}", {"size", "sort"}, "evaluate"),
    ],
)
async def test_completion(editor, line, some, absent):
    offered = await editor.offers(HEAD + line)
    assert some <= offered and absent not in offered


async def test_hover(editor):
    column = await editor.hover(HEAD + "model m { `blood| group` -> outcome }")
    assert column == "blood group: 2 labels\n\nA (30), AB+ (30)\n\n30 missing cells"
    assert "k-dependence" in await editor.hover(HEAD + "posterior kd|b()")
    assert "My own." in await editor.hover(HEAD + "## My own.\nfamily f() = tan()\nposterior f|()")


async def test_definitions_here_in_a_used_file_and_in_the_library(editor):
    local = await editor.definition(HEAD + "family f(size) = kdb(si|ze)")
    assert (local.uri, local.range.start) == (editor.file.uri, types.Position(2, 9))
    (editor.folder / "other.bn").write_text("\nfamily g() = tan()\n")
    used = await editor.definition(HEAD + 'use "other.bn"\nposterior g|()')
    assert (used.uri, used.range.start) == ((editor.folder / "other.bn").as_uri(), types.Position(1, 7))
    library = await editor.definition(HEAD + "posterior ta|n()")
    text = (await editor.client.protocol.send_request_async("workspace/textDocumentContent", library)).text
    assert text.split("\n")[library.range.start.line].startswith("family tan(")


async def test_formatting(editor):
    await editor.type("model m{a->b}")
    request = types.DocumentFormattingParams(editor.file, types.FormattingOptions(2, True))
    [edit] = await editor.client.text_document_formatting_async(request)
    assert (editor.at(edit.range), edit.new_text) == (editor.text, "model m { a -> b }\n")


async def test_a_table_is_read_again_only_when_it_changes_and_nothing_is_written(editor):
    text, table = HEAD + 'save forward() to "m.bnm"\nposterior tan() given outcome = |', editor.folder / "t.csv"
    assert await editor.offers(text) == {"ill", "well"}
    before = table.stat()
    table.write_text(TABLE.replace("ill", "bad"), encoding="utf-8")
    os.utime(table, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert await editor.offers("ignore do\n" + text) == {"ill", "well"}
    table.touch()
    assert await editor.offers(text) == {"bad", "well"}
    assert os.listdir(editor.folder) == ["t.csv"]


async def test_a_bad_message_never_ends_the_server():
    def framed(body):
        return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)

    def request(number, method, params=None):
        return framed(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}).encode())

    bad = [
        b"noise\r\n",
        framed(b"{not json"),
        framed(b"\xff\xfe"),
        framed(b"[]"),
        b"Content-Length: 99999999999999\r\n\r\n",
    ]
    bad += [request(1, "no such method"), request(2, "textDocument/hover", {"textDocument": 5})]
    last = request(3, "shutdown") + framed(b'{"jsonrpc": "2.0", "method": "exit"}')
    done = await asyncio.to_thread(
        subprocess.run, [BNQL, "lsp"], input=b"".join(bad) + last, capture_output=True, check=True, timeout=60
    )
    answers = [json.loads(part.split(b"\r\n\r\n")[1]) for part in done.stdout.split(b"Content-Length")[1:]]
    assert [(it["id"], "error" in it) for it in answers if "id" in it] == [(1, True), (2, True), (3, False)]
