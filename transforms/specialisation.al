// Compiles the interval with its loop bounds as constants.
technique specialisation {
    int constant;
    float general;

    constraint(bound_variables > 0);

    apply_spec(constant, transform, specialize_bounds);

    phase {
        collect (time) { execute; }
        general = time;
        constant = true;
        collect (time) { execute; }
        if (time < general)
            mark_as_best;
        end_phase;
    }
}
