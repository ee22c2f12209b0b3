// Runs a loop whose iterations are independent on all cores, if it has the work to pay for that.
technique parallel_or_serial {
    int threads;
    float serial;

    constraint(is_parallel);

    apply_spec(threads > 1, transform, parallel(loop = independent, threads = threads), threads);

    phase {
        if (cores < 2)
            end_phase;
        collect (time) { execute; }
        serial = time;
        threads = cores;
        collect (time) { execute; }
        if (time < 0.95 * serial)
            mark_as_best;
        end_phase;
    }
}
