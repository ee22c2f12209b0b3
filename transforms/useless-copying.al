// Times six identical copies of each interval and keeps the fastest.
// Nothing can be gained, so the running time shows what the system itself costs.
technique useless_copying {
    int copy;
    float least = FLT_MAX;

    apply_spec(true, bflag, -DITERCOMP_COPY=copy);

    phase {
        for (copy = 1; copy <= 6; copy++) {
            collect (time) { execute; }
            if (time < least) {
                least = time;
                mark_as_best;
            }
        }
        end_phase;
    }
}
