// Runs a loop with indirect subscripts in parallel where a test at run time finds its iterations
// independent. The test is repeated only when an index array, a bound or a pointer has changed.
technique dependence_test {
    int testing;
    float serial;

    constraint(has_indirect_subscripts);

    apply_spec(testing, transform, dependence_test);

    phase {
        if (cores < 2)
            end_phase;
        collect (time) { execute; }
        serial = time;
        testing = true;
        collect (time) { execute; }
        if (time < 0.95 * serial)
            mark_as_best;
        end_phase;
    }
}
