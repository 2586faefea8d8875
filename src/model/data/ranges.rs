//! Labels that are plainly ranges of numbers, such as `10-24`, `25-39` and `55+`.

use bnql_base::math::sort::Order;

use super::number::{self, Decimal};

const BELOW: [&str; 7] = ["<=", "≤", "<", "under ", "below ", "less than ", "up to "];
const ABOVE: [&str; 6] = [">=", "≥", ">", "over ", "above ", "more than "];
const AND_BELOW: [&str; 4] = [" or less", " or fewer", " or under", " and under"];
const AND_ABOVE: [&str; 6] = ["+", " or more", " or over", " or older", " and over", " and above"];
const BETWEEN: [&str; 4] = [" to ", "–", "-", ".."];

/// The labels' positions from low to high, if each is a range or a number, some are ranges, and none overlap.
pub fn order(labels: &[impl AsRef<str>]) -> Option<Vec<usize>> {
    let ends: Vec<(f64, f64)> =
        labels.iter().map(|label| ends(&label.as_ref().to_lowercase())).collect::<Option<_>>()?;
    let mut order: Vec<usize> = (0..ends.len()).collect();
    order.order_by(|&a, &b| ends[a].0.total_cmp(&ends[b].0).then(ends[a].1.total_cmp(&ends[b].1)));
    let are_apart = order.windows(2).all(|pair| ends[pair[0]].1 <= ends[pair[1]].0);
    (are_apart && ends.len() > 1 && ends.iter().any(|(low, high)| low < high)).then_some(order)
}

fn ends(label: &str) -> Option<(f64, f64)> {
    let value = |text: &str| match text.trim() {
        "inf" | "+inf" => Some(f64::INFINITY),
        "-inf" => Some(f64::NEG_INFINITY),
        text => match text.strip_suffix('k') {
            Some(thousands) => Some(1e3 * number::parse(thousands, Decimal::Point)?),
            None => number::parse(text, Decimal::Point).filter(|_| !text.ends_with('-')),
        },
    };
    let open_end = |before: &[&str], after: &[&str]| {
        let led = before.iter().find_map(|word| value(label.strip_prefix(word)?));
        led.or_else(|| after.iter().find_map(|word| value(label.strip_suffix(word)?)))
    };
    let pair = |(low, high): (&str, &str)| value(low).zip(value(high)).filter(|(low, high)| low < high);
    let interval = || pair(label.strip_prefix(['[', '('])?.strip_suffix([']', ')'])?.split_once(',')?);
    let split =
        |mark: &&str| label.match_indices(mark).find_map(|(at, _)| pair((&label[..at], &label[at + mark.len()..])));
    interval()
        .or_else(|| Some((f64::NEG_INFINITY, open_end(&BELOW, &AND_BELOW)?)))
        .or_else(|| Some((open_end(&ABOVE, &AND_ABOVE)?, f64::INFINITY)))
        .or_else(|| BETWEEN.iter().find_map(split))
        .or_else(|| value(label).map(|value| (value, value)))
}

#[cfg(test)]
mod tests {
    use super::order;

    #[test]
    fn ranges_go_from_low_to_high() {
        assert_eq!(order(&["10-24", "100+", "25-39", "<10"]), Some(vec![3, 0, 2, 1]));
        assert_eq!(order(&["3 or more", "0", "1 to 2"]), Some(vec![1, 2, 0]));
        assert_eq!(order(&["(10, 20]", "(-inf, 5]", "(5, 10]"]), Some(vec![1, 2, 0]));
        assert_eq!(order(&["$10k-$25k", "Under $10k", "$25k+"]), Some(vec![1, 0, 2]));
        assert_eq!(order(&["-10--5", "-5-0"]), Some(vec![0, 1]));
    }

    #[test]
    fn scores_seasons_and_codes_are_no_ranges() {
        for labels in [["0-1", "0-2"], ["2019-20", "2020-21"], ["1-0", "2-3"], ["1-5", "other"], ["1", "2"]] {
            assert_eq!(order(&labels), None, "{labels:?}");
        }
    }
}
