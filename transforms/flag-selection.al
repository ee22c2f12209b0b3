// A linear search over flags that leave results as they are: each in turn is added to those
// that have won so far. A flag that the compiler does not know fails to build and is passed over.
technique flag_selection {
    int trying, kept;
    float least;

    // Flag n is on while it is being tried, and afterwards if bit n of `kept` is set.
    // The runtime tests every call for overlap, so the compiler may be told that there is none.
    apply_spec(trying == 1 || (kept >> 1) % 2, transform, restrict);
    apply_spec(trying == 1 || (kept >> 1) % 2, bflag, -O3);
    apply_spec(trying == 2 || (kept >> 2) % 2, bflag, -march=native);
    apply_spec(trying == 3 || (kept >> 3) % 2, bflag, -funroll-loops);
    apply_spec(trying == 4 || (kept >> 4) % 2, bflag, -falign-loops=64);
    apply_spec(trying == 5 || (kept >> 5) % 2, bflag, -fprefetch-loop-arrays);
    apply_spec(trying == 6 || (kept >> 6) % 2, bflag, -fschedule-insns -fsched-pressure);
    apply_spec(trying == 7 || (kept >> 7) % 2, bflag, -fpredictive-commoning);
    apply_spec(trying == 8 || (kept >> 8) % 2, bflag, -fno-ivopts);
    apply_spec(trying == 9 || (kept >> 9) % 2, bflag, -fno-tree-vectorize);

    phase {
        collect (time) { execute; }
        least = time;
        for (trying = 1; trying <= 9; trying++) {
            collect (time) { execute; }
            // A smaller gain is as likely to be noise.
            if (time < 0.98 * least) {
                least = time;
                kept += 1 << trying;
                mark_as_best;
            }
        }
        end_phase;
    }
}
