//! Correlation, and the front of a trade-off.

pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// Pearson's correlation; none if either side is constant.
pub fn correlation(pairs: &[(f64, f64)]) -> Option<f64> {
    let centred = |values: Vec<f64>| {
        let middle = mean(&values).filter(|_| values.iter().any(|&value| value != values[0]))?;
        Some(
            values
                .into_iter()
                .map(|value| value - middle)
                .collect::<Vec<f64>>(),
        )
    };
    let (a, b) = pairs.iter().copied().unzip();
    let (a, b) = (centred(a)?, centred(b)?);
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    Some(dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()).filter(|r| r.is_finite())
}

/// Spearman's correlation, where equal values share the mean of their ranks.
pub fn rank_correlation(pairs: &[(f64, f64)]) -> Option<f64> {
    let (a, b): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
    correlation(&ranks(&a).into_iter().zip(ranks(&b)).collect::<Vec<_>>())
}

fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = |value: &f64| {
        sorted.partition_point(|other| other < value)
            + sorted.partition_point(|other| other <= value)
    };
    values
        .iter()
        .map(|value| rank(value) as f64 / 2.0)
        .collect()
}

/// The items that no other beats on one cost without losing on the other, by rising first cost. Of equals, the first.
pub fn pareto_front<T>(mut costed: Vec<((f64, f64), T)>) -> Vec<T> {
    costed.sort_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut least = f64::INFINITY;
    costed.retain(|((_, second), _)| {
        let is_lower = *second < least;
        least = least.min(*second);
        is_lower
    });
    costed.into_iter().map(|(_, item)| item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_share_their_ranks() {
        // Ranks 1, 2.5, 2.5, 4 against 1, 2, 3, 4: 4.5 / sqrt(4.5 × 5).
        let pairs = [(1.0, 10.0), (5.0, 20.0), (5.0, 30.0), (90.0, 40.0)];
        assert!((rank_correlation(&pairs).unwrap() - 0.9f64.sqrt()).abs() < 1e-12);
        assert_eq!(correlation(&[(0.1, 1.0), (0.1, 2.0), (0.1, 3.0)]), None);
    }

    #[test]
    fn the_front_leaves_out_what_is_beaten() {
        let costs = [
            (3.0, 1.0),
            (1.0, 5.0),
            (2.0, 5.0),
            (1.0, 6.0),
            (2.0, 2.0),
            (2.0, 2.0),
        ];
        assert_eq!(
            pareto_front(costs.into_iter().zip(0..).collect()),
            [1, 4, 0]
        );
    }
}
