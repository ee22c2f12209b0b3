// Chooses the unroll factor with the least energy-delay product on the model.
technique least_edp {
    int factor;
    float least = FLT_MAX;

    constraint(inner_its_known);

    apply_spec(factor > 1, transform, unroll(loop = innermost, factor = factor));

    phase {
        for (factor = 1; factor <= min(16, innermost_its); factor *= 2) {
            collect (edp) { execute; }
            if (edp < least) {
                least = edp;
                mark_as_best;
            }
        }
        end_phase;
    }
}
