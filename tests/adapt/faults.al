// Marks every faulty version as the best, with and without timing it first.
technique faults {
    int fault;

    apply_spec(fault <= 6, bflag, -include faults.h -DFAULT=fault);
    apply_spec(fault == 7, bflag, -ffast-math);
    apply_spec(fault == 8, bflag, -fno-such-flag);

    phase {
        for (fault = 0; fault <= 8; fault++) {
            if (fault % 2)
                collect (time) { execute; }
            mark_as_best;
        }
    }
}
