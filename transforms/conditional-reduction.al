// Skips `c += a * b` where `a` is zero, if most are. That changes results where `b` is NaN or
// infinite or `c` is -0, so it needs --finite-math. Denseness is part of the context: the same
// bounds with sparse and with dense data are tuned apart.
technique conditional_reduction {
    int skipping;
    float plain;

    constraint(finite_math);
    constraint(has_product_reduction);

    apply_spec(skipping, transform, conditional_reduction);

    phase {
        if (denseness > 0.5)
            end_phase;
        collect (time) { execute; }
        plain = time;
        skipping = true;
        collect (time) { execute; }
        if (time < plain)
            mark_as_best;
        end_phase;
    }
}
