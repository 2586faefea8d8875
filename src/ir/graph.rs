//! Ordering a directed graph, or finding the cycle that prevents it.

/// An order in which each node follows its parents, or else a cycle, listed along its arcs.
pub fn topological_order<'a>(nodes: usize, parents: impl Fn(usize) -> &'a [usize]) -> Result<Vec<usize>, Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        Open,
        Done,
    }
    let mut marks = vec![Mark::New; nodes];
    let mut order = Vec::with_capacity(nodes);
    // An explicit stack, because a chain of thousands of nodes would overflow the call stack.
    let mut path: Vec<(usize, usize)> = Vec::new();
    for root in 0..nodes {
        if marks[root] == Mark::New {
            marks[root] = Mark::Open;
            path.push((root, 0));
        }
        while let Some((node, next)) = path.last_mut() {
            let Some(&parent) = parents(*node).get(*next) else {
                marks[*node] = Mark::Done;
                order.push(*node);
                path.pop();
                continue;
            };
            *next += 1;
            match marks[parent] {
                Mark::Done => {}
                Mark::New => {
                    marks[parent] = Mark::Open;
                    path.push((parent, 0));
                }
                Mark::Open => {
                    let below = path.iter().rev().map(|&(node, _)| node).take_while(|&node| node != parent);
                    return Err(std::iter::once(parent).chain(below).collect());
                }
            }
        }
    }
    Ok(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parents_come_first() {
        let parents = [vec![2], vec![], vec![1]];
        assert_eq!(topological_order(3, |node| &parents[node]), Ok(vec![1, 2, 0]));
    }

    #[test]
    fn a_cycle_is_listed_along_its_arcs() {
        let parents = [vec![2], vec![0], vec![1], vec![0]];
        assert_eq!(topological_order(4, |node| &parents[node]), Err(vec![0, 1, 2]));
    }
}
