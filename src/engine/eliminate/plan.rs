//! Planning an elimination: its order, its buckets, and where each cell finds its inputs.

use std::collections::{BTreeMap, BTreeSet};

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_model::ir::Network;
use rustc_hash::FxHashMap;

/// How to multiply some of a network's tables and sum out their unobserved variables.
#[derive(Debug)]
pub struct Plan {
    pub(super) factors: Vec<Factor>,
    /// One for each variable summed out, and then one that multiplies what is left.
    pub(super) buckets: Vec<Bucket>,
    /// Cells of workspace for one lane.
    pub(super) cells: usize,
    /// Cells of the largest bucket's result.
    pub(super) widest: usize,
}

/// One node's table, with its observed variables fixed.
#[derive(Debug)]
pub struct Factor {
    pub node: usize,
    /// The observed members of the family, with their strides in the table.
    observed: Vec<(usize, usize)>,
    /// For each configuration of the other members, its distance in the table from [`Factor::base`].
    pub(super) offsets: Vec<usize>,
    pub(super) start: usize,
}

impl Factor {
    /// The cell of the node's table that the observed states pick when every unobserved state is 0.
    pub fn base(&self, state_of: impl Fn(usize) -> usize) -> usize {
        self.observed.iter().map(|&(member, stride)| state_of(member) * stride).sum()
    }

    /// The distances from the base of all the cells that the plan reads.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }
}

#[derive(Debug)]
pub(super) struct Bucket {
    /// The variable summed out, which is the product's slowest axis; none in the last bucket.
    pub(super) variable: Option<usize>,
    /// Whether it takes the largest term in place of the sum.
    pub(super) maximises: bool,
    pub(super) states: usize,
    /// The result's variables, slowest first, with their sizes.
    pub(super) scope: Vec<(usize, usize)>,
    pub(super) inputs: Vec<Input>,
    pub(super) product: usize,
    pub(super) result: usize,
    pub(super) result_cells: usize,
}

/// Where each cell of a product finds its cell of one input: at `outer[i] + inner[j]`, for all i and then all j.
/// Two short lists stand in for one as long as the product.
#[derive(Debug)]
pub(super) struct Input {
    pub outer: Vec<usize>,
    pub inner: Vec<usize>,
}

/// A factor that no bucket has used yet.
struct Pending {
    scope: Vec<usize>,
    start: usize,
}

impl Plan {
    /// A plan for log p(`keep`, the observed variables), which leaves out every table that sums to 1.
    pub fn for_query(network: &Network, observed: impl Fn(usize) -> bool, keep: &[usize]) -> Result<Self> {
        let needed = ancestral(network, |node| observed(node) || keep.contains(&node));
        let nodes: Vec<usize> = (0..needed.len()).filter(|&node| needed[node]).collect();
        Self::new(network, &nodes, observed, keep)
    }

    /// A plan for the product of the tables of `nodes`, summed over the variables that are neither observed nor kept.
    /// The result has one cell for each configuration of `keep`, the last changing fastest. Kept variables count as
    /// unobserved.
    pub fn new(network: &Network, nodes: &[usize], observed: impl Fn(usize) -> bool, keep: &[usize]) -> Result<Self> {
        Self::eliminating(network, nodes, observed, keep, |_| false)
    }

    /// The same, but the variables that are `maximised` go last, and by a maximum.
    pub(super) fn eliminating(
        network: &Network,
        nodes: &[usize],
        observed: impl Fn(usize) -> bool,
        keep: &[usize],
        maximised: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let mut plan = Self { factors: Vec::new(), buckets: Vec::new(), cells: 0, widest: 0 };
        let is_free = |node: usize| !observed(node) || keep.contains(&node);
        let scopes: Vec<Vec<usize>> = nodes.iter().map(|&node| plan.add_factor(network, node, is_free)).collect();
        let order = elimination_order(network, &scopes, keep, &maximised);
        let rank: FxHashMap<usize, usize> = order.iter().zip(0..).map(|(&variable, rank)| (variable, rank)).collect();
        // A factor waits in the bucket of the first of its variables to be summed out.
        let bucket_of =
            |scope: &[usize]| scope.iter().filter_map(|v| rank.get(v).copied()).min().unwrap_or(order.len());
        let mut waiting: Vec<Vec<Pending>> = (0..=order.len()).map(|_| Vec::new()).collect();
        for (scope, factor) in scopes.into_iter().zip(&plan.factors) {
            waiting[bucket_of(&scope)].push(Pending { scope, start: factor.start });
        }
        for (index, &variable) in order.iter().enumerate() {
            let inputs = std::mem::take(&mut waiting[index]);
            let mut scope: Vec<usize> = inputs.iter().flat_map(|input| input.scope.iter().copied()).collect();
            scope.sort_unstable();
            scope.dedup();
            scope.retain(|&other| other != variable);
            let start = plan.add_bucket(network, Some(variable), &scope, &inputs)?;
            plan.buckets[index].maximises = maximised(variable);
            waiting[bucket_of(&scope)].push(Pending { scope, start });
        }
        plan.add_bucket(network, None, keep, &waiting[order.len()])?;
        Ok(plan)
    }

    /// The tables that the plan reads, in the order of the `factor` argument of its callbacks.
    pub fn factors(&self) -> &[Factor] {
        &self.factors
    }

    /// The cells of workspace that one lane takes, which is also a fair measure of its cost.
    pub fn cells(&self) -> usize {
        self.cells
    }

    /// How many lanes to run at once so that the workspace stays in the processor's cache.
    pub fn comfortable_lanes(&self) -> usize {
        (32_768 / self.cells).clamp(1, 256)
    }

    /// The variables that are summed out.
    pub fn summed(&self) -> impl Iterator<Item = usize> + '_ {
        self.buckets.iter().filter_map(|bucket| bucket.variable)
    }

    /// Adds a node's table and returns its free variables.
    fn add_factor(&mut self, network: &Network, node: usize, is_free: impl Fn(usize) -> bool) -> Vec<usize> {
        let family: Vec<usize> = network.family(node).collect();
        let (free, observed): (Vec<_>, Vec<_>) =
            family.iter().copied().zip(strides(network, &family)).partition(|&(member, _)| is_free(member));
        let offsets = spread(free.iter().map(|&(member, stride)| (network.size(member), stride)), 0);
        let start = self.cells;
        self.cells += offsets.len();
        self.factors.push(Factor { node, observed, offsets, start });
        free.into_iter().map(|(member, _)| member).collect()
    }

    /// Adds a bucket and returns where its result starts.
    fn add_bucket(
        &mut self,
        network: &Network,
        variable: Option<usize>,
        scope: &[usize],
        inputs: &[Pending],
    ) -> Result<usize> {
        let axes: Vec<usize> = variable.into_iter().chain(scope.iter().copied()).collect();
        let product_cells = axes
            .iter()
            .try_fold(1usize, |cells, &axis| cells.checked_mul(network.size(axis)))
            .filter(|&cells| cells <= limits::FACTOR_CELLS.saturating_sub(self.cells))
            .ok_or_else(|| too_large(network, &axes))?;
        let states = variable.map_or(1, |variable| network.size(variable));
        let result_cells = product_cells / states;
        let product = self.cells;
        // The last bucket sums nothing out, so its product is its result.
        let result = if variable.is_some() { product + product_cells } else { product };
        self.cells = result + result_cells;
        self.widest = self.widest.max(result_cells);

        let split = strides(network, &axes)
            .iter()
            .position(|&cells_after| cells_after <= 256)
            .map_or(0, |axis| if product_cells <= 256 { 0 } else { (axis + 1).min(axes.len() - 1) });
        let inputs = inputs.iter().map(|input| {
            let strides = strides(network, &input.scope);
            let walk = |&axis: &usize| {
                (network.size(axis), input.scope.iter().position(|&own| own == axis).map_or(0, |at| strides[at]))
            };
            Input {
                outer: spread(axes[..split].iter().map(walk), input.start),
                inner: spread(axes[split..].iter().map(walk), 0),
            }
        });
        let scope = scope.iter().map(|&axis| (axis, network.size(axis))).collect();
        self.buckets.push(Bucket {
            variable,
            maximises: false,
            states,
            scope,
            inputs: inputs.collect(),
            product,
            result,
            result_cells,
        });
        Ok(result)
    }
}

/// The stride of each axis of a table over `axes`, the last changing fastest.
fn strides(network: &Network, axes: &[usize]) -> Vec<usize> {
    let mut strides = vec![1; axes.len()];
    for at in (1..axes.len()).rev() {
        strides[at - 1] = strides[at] * network.size(axes[at]);
    }
    strides
}

/// The offset of each configuration of some (size, stride) axes, the last changing fastest.
fn spread(axes: impl Iterator<Item = (usize, usize)>, start: usize) -> Vec<usize> {
    axes.fold(vec![start], |offsets, (size, stride)| {
        offsets.iter().flat_map(|&offset| (0..size).map(move |state| offset + state * stride)).collect()
    })
}

fn too_large(network: &Network, axes: &[usize]) -> Error {
    const SHOWN: usize = 30;
    let mut names: Vec<String> = axes.iter().take(SHOWN).map(|&v| format!("`{}`", network.variable(v).name)).collect();
    if axes.len() > SHOWN {
        names.push(format!("and {} more", axes.len() - SHOWN));
    }
    let limit = limits::FACTOR_CELLS;
    Error::limit(format!("exact inference passes the limit of {limit} cells at a factor over {}", names.join(", ")))
        .help("observe some of these variables, give them fewer states, or remove arcs among them")
}

/// Marks the nodes that are `wanted` or have a wanted descendant. The tables of the others sum to 1 and drop out.
pub fn ancestral(network: &Network, wanted: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut marked = vec![false; network.nodes().len()];
    for &node in network.order().iter().rev() {
        marked[node] = wanted(node) || network.children(node).iter().any(|&child| marked[child]);
    }
    marked
}

type Neighbours = BTreeMap<usize, BTreeSet<usize>>;

/// The variables of `scopes`, apart from `keep`, by the greedy weighted min-fill rule (Kjærulff 1990). Those that
/// are `late` follow all the others.
pub(super) fn elimination_order(
    network: &Network,
    scopes: &[Vec<usize>],
    keep: &[usize],
    late: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let mut graph = Neighbours::new();
    for scope in scopes {
        for &variable in scope {
            graph.entry(variable).or_default().extend(scope.iter().filter(|&&other| other != variable));
        }
    }
    let mut costs: BTreeMap<usize, (u64, u64)> =
        graph.keys().filter(|v| !keep.contains(v)).map(|&v| (v, cost(network, &graph, v))).collect();
    let mut queue: BTreeSet<(bool, (u64, u64), usize)> =
        costs.iter().map(|(&variable, &cost)| (late(variable), cost, variable)).collect();
    let mut order = Vec::with_capacity(queue.len());
    while let Some((_, (fill, _), variable)) = queue.pop_first() {
        order.push(variable);
        if fill == u64::MAX {
            // Every choice is too large. The plan will stop at this one and name its variables.
            order.extend(queue.into_iter().map(|(.., variable)| variable));
            break;
        }
        costs.remove(&variable);
        let around = graph.remove(&variable).unwrap_or_default();
        let mut changed = around.clone();
        for &member in &around {
            let neighbours = graph.entry(member).or_default();
            neighbours.remove(&variable);
            let before = neighbours.len();
            neighbours.extend(around.iter().filter(|&&other| other != member));
            if neighbours.len() > before {
                changed.extend(neighbours.iter());
            }
        }
        for member in changed {
            if let Some(known) = costs.get_mut(&member) {
                queue.remove(&(late(member), *known, member));
                *known = cost(network, &graph, member);
                queue.insert((late(member), *known, member));
            }
        }
    }
    order
}

/// The weight of the edges that eliminating a variable would add, and the size of its factor.
fn cost(network: &Network, graph: &Neighbours, variable: usize) -> (u64, u64) {
    let size = |node: usize| network.size(node) as u64;
    let around = &graph[&variable];
    let cells = around.iter().try_fold(size(variable), |cells, &other| {
        Some(cells * size(other)).filter(|&cells| cells <= limits::FACTOR_CELLS as u64)
    });
    let Some(cells) = cells else { return (u64::MAX, around.len() as u64) };
    let pairs = around.iter().flat_map(|&a| around.range(a + 1..).map(move |&b| (a, b)));
    (pairs.filter(|(a, b)| !graph[a].contains(b)).map(|(a, b)| size(a) * size(b)).sum(), cells)
}
