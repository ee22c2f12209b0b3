// Unrolls the innermost loops by 2, 4 and 8, until that stops helping.
technique unrolling {
    int factor = 1;
    float least;

    constraint(inner_its_known);

    apply_spec(factor > 1, transform, unroll(loop = innermost, factor = factor));

    phase {
        collect (time) { execute; }
        least = time;
        for (factor = 2; factor <= min(8, innermost_its); factor *= 2) {
            collect (time) { execute; }
            if (time >= least)
                end_phase;
            least = time;
            mark_as_best;
        }
        end_phase;
    }
}
