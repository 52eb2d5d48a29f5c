!> Sampling rows, and choosing starts.
module seeding_entries
    use, intrinsic :: iso_c_binding, only: c_f_pointer
    use arenas, only: arena, bytes_needed, record_in
    use datasets, only: view_of
    use kinds, only: dp, int32, int64, int8, wp
    use pacing, only: next_pause, timer
    use sampling, only: draw_sample
    use seed_samples, only: lay_out_sample, seed_sample, start_sample
    use seeding, only: add_seeds
    implicit none (type, external)
    public

contains

    subroutine draw_rows(costs, weights, fractions, threads, totals, rows, new_weights, count, n, &
        nw, m, nt)
        !f2py threadsafe
        integer(int64), intent(in) :: n, nw, m, nt
        real(dp), intent(in) :: costs(n), weights(nw), fractions(m)
        integer(int32), intent(in) :: threads
        integer(int64), intent(inout) :: rows(m)
        real(dp), intent(inout) :: totals(nt), new_weights(m)
        integer(int64), intent(out) :: count

        call draw_sample(costs, weights, fractions, threads, totals, rows, new_weights, count)
    end subroutine draw_rows

    subroutine seeding_bytes(m, d, k, bytes)
        integer(int64), intent(in) :: m
        integer(int32), intent(in) :: d, k
        integer(int64), intent(out) :: bytes

        type(arena) :: memory
        type(seed_sample) :: sample

        call lay_out_sample(sample, memory, m, d, k)
        bytes = bytes_needed(memory, storage_size(sample))
    end subroutine seeding_bytes

    !> Call again until `complete`.
    subroutine seed_greedily(x, scales, value_range, rows, weights, draws, share, seeds, known, &
        buffer, threads, placed, enough, complete, d, n, ns, m, nt, k, bytes)
        !f2py threadsafe
        !f2py intent(in, out) placed, enough
        integer(int64), intent(in) :: d, n, ns, m, nt, k, bytes
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns), weights(m)
        integer(int64), intent(in), target :: rows(m)
        real(dp), intent(in) :: value_range, draws(nt, k), share
        integer(int64), intent(inout) :: seeds(k)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int32), intent(in) :: known, threads
        integer(int32), intent(inout) :: placed
        real(dp), intent(inout) :: enough
        integer(int32), intent(out) :: complete

        type(arena) :: memory
        type(seed_sample), pointer :: sample
        type(timer) :: clock

        clock = next_pause()
        call c_f_pointer(record_in(buffer, storage_size(sample), memory), sample)
        if (placed == 0) call lay_out_sample(sample, memory, m, int(d), int(k))
        sample%data = view_of(x, scales)
        sample%rows => rows
        sample%weights => weights
        sample%threads = threads
        if (placed == 0) call start_sample(sample, value_range)
        complete = merge(1, 0, add_seeds(sample, draws, share, seeds, known, enough, clock))
        placed = sample%seeds
    end subroutine seed_greedily
end module seeding_entries
