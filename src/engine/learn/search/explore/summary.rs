//! What the draws of graphs say about each arc and each variable.

use bnql_base::math::sort::Order;
use bnql_model::ir::{BlanketMember, Graph, GraphArc};

use super::draws::Draws;
use crate::learn::search::families::{Set, has, members};
use crate::learn::search::rules::Rules;
use crate::policy::explore::LEAST_PROBABILITY;

/// `chosen` are the members that stand for the average, with their weights.
pub(super) fn graph(rules: &Rules, draws: &Draws, chosen: &[(f64, Vec<Set>)]) -> Graph {
    let (start, weights) = (rules.start, draws.weights());
    let name = |node: usize| start.variable(node).name.as_str();
    let probability = |parent: usize, child: usize| draws.probability(&weights, &|graph| has(graph[child], parent));
    let directed: Vec<Vec<Set>> = chosen.iter().map(|(_, graph)| compelled(rules, graph)).collect();
    // Whether the graphs that join two nodes mostly have an equivalent in which the arc is turned.
    let is_reversible = |a: usize, b: usize| {
        let joins = |graph: &[Set]| has(graph[a], b) || has(graph[b], a);
        let joined = chosen.iter().zip(&directed).filter(|((_, graph), _)| joins(graph));
        joined.map(|((weight, _), directed)| if joins(directed) { -weight } else { *weight }).sum::<f64>() > 0.0
    };
    let arc = |(parent, child): (usize, usize)| {
        let (own, se) = Some(probability(parent, child)).filter(|it| it.0 >= LEAST_PROBABILITY)?;
        let (other, mut arc) = (probability(child, parent).0, GraphArc::new(name(parent), name(child), own));
        // Odds of three to one are no evidence.
        (arc.se, arc.undirected) = (Some(se), 3.0 * own.min(other) >= own.max(other) || is_reversible(parent, child));
        Some(arc)
    };
    let mut graph = Graph::of([(1.0, start)]);
    graph.arcs = draws.arcs().into_iter().filter_map(arc).collect();
    graph.arcs.order_descending(|arc| arc.probability);
    if let Some(target) = start.target() {
        let member = |node: usize| {
            let (probability, se) = draws.probability(&weights, &|graph| {
                let in_family =
                    |(child, &parents): (usize, &Set)| [node, target].iter().all(|&it| it == child || has(parents, it));
                graph.iter().enumerate().any(in_family)
            });
            BlanketMember::new(name(node).into(), probability, se)
        };
        graph.blanket = (0..start.nodes().len()).filter(|&node| node != target).map(member).collect();
        graph.markov_blanket =
            graph.blanket.iter().filter(|it| it.probability >= 0.5).map(|it| it.variable.clone()).collect();
        graph.blanket.order_descending(|member| member.probability);
    }
    graph
}

/// The arcs that point the same way in every equivalent graph that the rules allow: those of colliders, and those
/// that follow from them (Meek 1995).
fn compelled(rules: &Rules, graph: &[Set]) -> Vec<Set> {
    let are_apart = |a: usize, b: usize| a != b && !has(graph[a], b) && !has(graph[b], a);
    let mut directed: Vec<Set> = vec![0; graph.len()];
    loop {
        let before = directed.clone();
        for (parent, child) in (0..graph.len()).flat_map(|child| members(graph[child]).map(move |it| (it, child))) {
            let is_ruled = rules.keep.contains(&(parent, child))
                || rules.forbid.contains(&(child, parent))
                || rules.is_fixed(child)
                || rules.is_fixed(parent);
            let collides = members(graph[child]).any(|other| are_apart(other, parent));
            let would_collide = members(directed[parent]).any(|other| are_apart(other, child));
            let would_cycle = members(directed[child]).any(|other| has(directed[other], parent));
            let pair = |a: usize| members(directed[child]).any(|b| are_apart(a, b) && !are_apart(b, parent));
            let is_between = members(directed[child]).any(|a| !are_apart(a, parent) && pair(a));
            directed[child] |= Set::from(is_ruled || collides || would_collide || would_cycle || is_between) << parent;
        }
        if directed == before {
            return directed;
        }
    }
}
