// Tiles for a half of the L2 cache, then a quarter, down to a sixteenth, to find how much of the
// cache really serves. The size is a run-time parameter, so all of them share one library.
technique tiling {
    int side, part;
    float least;

    constraint(is_tilable);

    apply_spec(side > 0, transform, tile(loops = band, size = side), side);

    phase {
        // Not every system tells the size.
        int cache = l2_size > 0 ? l2_size : 256 * 1024;
        collect (time) { execute; }
        least = time;
        for (part = 2; part <= 16; part *= 2) {
            side = sqrt(cache / part / element_size);
            side -= side % 8;
            if (side >= max(outermost_its, innermost_its))
                continue;
            collect (time) { execute; }
            if (time < 0.98 * least) {
                least = time;
                mark_as_best;
            }
        }
        end_phase;
    }
}
