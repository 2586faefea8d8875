//! The distribution of one feature given all the others, under a [`FeatureTree`].

use super::features::FeatureTree;

pub struct Conditionals<'a> {
    tree: &'a FeatureTree,
    features: Vec<Neighbourhood>,
}

struct Neighbourhood {
    /// Each state's share of its group.
    within: Vec<f64>,
    groups: usize,
    children: Vec<usize>,
}

impl FeatureTree {
    pub fn conditionals(&self) -> Conditionals<'_> {
        let mut features = Vec::new();
        for branch in &self.branches {
            let totals = branch.group_shares();
            let within = branch.shares.iter().zip(&branch.group_of).map(|(share, &g)| share / totals[usize::from(g)]);
            features.push(Neighbourhood { within: within.collect(), groups: totals.len(), children: Vec::new() });
        }
        for (feature, branch) in self.branches.iter().enumerate() {
            branch.parent.inspect(|&parent| features[parent].children.push(feature));
        }
        Conditionals { tree: self, features }
    }
}

impl Conditionals<'_> {
    /// Sets the chance of each state of `feature`, given the other cells of a complete row.
    pub fn of(&self, feature: usize, row: &[u16], chances: &mut Vec<f64>) {
        let (branch, own) = (&self.tree.branches[feature], &self.features[feature]);
        let group = |other: usize| usize::from(self.tree.branches[other].group_of[usize::from(row[other])]);
        // The groups' chances lie behind the states' until those are made of them.
        chances.clear();
        chances.extend(&own.within);
        chances.extend(&branch.given[branch.parent.map_or(0, group) * own.groups..][..own.groups]);
        let (states, groups) = chances.split_at_mut(own.within.len());
        for &child in &own.children {
            let given = self.tree.branches[child].given[group(child)..].iter().step_by(self.features[child].groups);
            let scale = groups.iter().sum::<f64>().recip();
            groups.iter_mut().zip(given).for_each(|(chance, given)| *chance *= scale * given);
        }
        let scale = groups.iter().sum::<f64>().recip();
        states.iter_mut().zip(&branch.group_of).for_each(|(chance, &g)| *chance *= scale * groups[usize::from(g)]);
        chances.truncate(own.within.len());
    }
}
