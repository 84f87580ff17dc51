use chatkeep::base::sort_by;

#[test]
fn sorts_as_the_standard_stable_sort_does() {
    let mut random = fastrand::Rng::with_seed(1);
    for length in 0..200 {
        let mut ours: Vec<_> = (0..length).map(|at| (random.u8(..20), at)).collect();
        let mut standard = ours.clone();
        sort_by(&mut ours, |a, b| a.0.cmp(&b.0));
        standard.sort_by_key(|item| item.0);
        assert_eq!(ours, standard);
    }
}
