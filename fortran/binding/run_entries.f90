!> Runs of Lloyd and Hartigan-Wong, and the sums and costs of a partition.
module run_entries
    use, intrinsic :: iso_c_binding, only: c_f_pointer
    use arenas, only: arena, bytes_needed, record_in
    use costs, only: row_costs, tally_clusters
    use datasets, only: view_of
    use finders, only: start_finder
    use kinds, only: dp, int32, int64, int8, wp
    use loops, only: pass_over
    use pacing, only: next_pause, timer
    use partitions, only: start_partition
    use ranges, only: find_extremes
    use summing, only: sum_rows
    use sums, only: cluster_sums, is_as_if_fresh, members_in, take_mean
    use workspaces, only: advance, lay_out_run, run_state
    implicit none (type, external)
    public

contains

    subroutine extremes(x, threads, low, high, d, n)
        !f2py threadsafe
        integer(int64), intent(in) :: d, n
        real(wp), intent(in) :: x(d, n)
        integer(int32), intent(in) :: threads
        real(dp), intent(out) :: low, high

        call find_extremes(d * n, x, threads, low, high)
    end subroutine extremes

    subroutine run_bytes(n, d, k, spare_bytes, may_copy, with_momentum, with_transfers, threads, &
            bytes)
        integer(int64), intent(in) :: n, spare_bytes
        integer(int32), intent(in) :: d, k, may_copy, with_momentum, with_transfers, threads
        integer(int64), intent(out) :: bytes

        type(arena) :: memory
        type(run_state) :: run

        call lay_out_run(run, memory, n, d, k, spare_bytes, may_copy /= 0, with_momentum /= 0, &
            with_transfers /= 0, threads)
        bytes = bytes_needed(memory, storage_size(run))
    end subroutine run_bytes

    subroutine start_run(buffer, centers, n, value_range, spare_bytes, may_copy, with_momentum, &
            with_transfers, threads, bytes, d, k)
        !f2py threadsafe
        integer(int64), intent(in) :: n, spare_bytes, bytes, d, k
        integer(int8), intent(inout), target :: buffer(bytes)
        real(dp), intent(in) :: centers(d, k), value_range
        integer(int32), intent(in) :: may_copy, with_momentum, with_transfers, threads

        type(arena) :: memory
        type(run_state), pointer :: run

        call c_f_pointer(record_in(buffer, storage_size(run), memory), run)
        call lay_out_run(run, memory, n, int(d), int(k), spare_bytes, may_copy /= 0, &
            with_momentum /= 0, with_transfers /= 0, threads)
        call start_partition(run%clusters, centers)
        call start_finder(run%finder, centers, value_range)
    end subroutine start_run

    !> Runs Hartigan-Wong if `transfers` is nonzero, and otherwise Lloyd. Call again if ifault < 0.
    subroutine advance_run(x, scales, weights, buffer, transfers, limit, ifault, iteration, moved, &
            d, n, ns, nw, bytes)
        !f2py threadsafe
        integer(int64), intent(in) :: d, n, ns, nw, bytes, limit
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns), weights(nw)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int32), intent(in) :: transfers
        integer(int32), intent(out) :: ifault
        integer(int64), intent(out) :: iteration, moved

        type(arena) :: memory
        type(run_state), pointer :: run

        call c_f_pointer(record_in(buffer, storage_size(run), memory), run)
        ifault = advance(run, view_of(x, scales, weights), transfers /= 0, limit)
        iteration = run%progress%iteration
        moved = run%progress%moved
    end subroutine advance_run

    !> Copies out a run's state; labels may be empty. The centres are `exact` if summing the rows
    !> afresh would give the same.
    subroutine read_run(buffer, centers, cluster_weights, labels, exact, bytes, d, k, n)
        !f2py threadsafe
        integer(int64), intent(in) :: bytes, d, k, n
        integer(int8), intent(inout), target :: buffer(bytes)
        real(dp), intent(inout) :: centers(d, k), cluster_weights(k)
        integer(int32), intent(inout) :: labels(n)
        integer(int32), intent(out) :: exact

        type(arena) :: memory
        type(run_state), pointer :: run

        call c_f_pointer(record_in(buffer, storage_size(run), memory), run)
        centers = run%clusters%centers
        if (run%lloyd%momentum%is_ahead) centers = run%lloyd%momentum%means
        cluster_weights = run%clusters%weights
        labels = run%clusters%labels(:n) - 1
        exact = 0
        if (run%clusters%follows_sums) exact = merge(1, 0, is_as_if_fresh(run%clusters%totals))
    end subroutine read_run

    !> Sums the rows of each cluster into totals, as module sums describes them.
    subroutine sum_clusters(x, scales, weights, labels, totals, threads, cursor, &
            d, n, ns, nw, width, k)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        integer(int64), intent(in) :: d, n, ns, nw, width, k
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns), weights(nw)
        integer(int32), intent(in) :: labels(n), threads
        real(dp), intent(inout), target :: totals(width, 2, k)
        integer(int64), intent(inout) :: cursor

        type(cluster_sums) :: from_zero
        type(timer) :: clock

        clock = next_pause()
        from_zero%columns = int(d)
        from_zero%totals(1:, 1:, 0:) => totals
        if (sum_rows(from_zero, view_of(x, scales, weights), labels, cursor, threads, &
            clock)) cursor = n
    end subroutine sum_clusters

    !> Moves centres to the means that totals give, or to their directions if `spherical`.
    subroutine take_means(totals, centers, spherical, width, k, d)
        !f2py threadsafe
        integer(int64), intent(in) :: width, k, d
        real(dp), intent(inout), target :: totals(width, 2, k)
        real(dp), intent(inout) :: centers(d, k)
        integer(int32), intent(in) :: spherical

        type(cluster_sums) :: given
        real(dp) :: rounding, weight
        integer :: cluster
        logical :: reliable

        given%columns = int(d)
        given%totals => totals
        do cluster = 1, int(k)
            if (members_in(given, cluster) == 0) cycle
            call take_mean(given, cluster, spherical /= 0, centers(:, cluster), rounding, weight, &
                reliable)
        end do
    end subroutine take_means

    subroutine cost_rows(x, scales, centers, labels, squares, threads, cursor, d, n, ns, k, nl)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        integer(int64), intent(in) :: d, n, ns, k, nl
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns), centers(d, k)
        integer(int32), intent(in), target :: labels(nl)
        integer(int32), intent(in) :: threads
        real(dp), intent(inout), target :: squares(n)
        integer(int64), intent(inout) :: cursor

        type(row_costs) :: work

        work = row_costs(data=view_of(x, scales), centers=centers, squares=squares, labels=labels)
        call pass_over(work, cursor, n, int(d), 1, threads)
    end subroutine cost_rows

    subroutine tally(labels, squares, weights, sizes, cluster_weights, inertia, n, nw, k)
        !f2py threadsafe
        integer(int64), intent(in) :: n, nw, k
        integer(int32), intent(in) :: labels(n)
        real(dp), intent(in) :: squares(n), weights(nw)
        integer(int64), intent(inout) :: sizes(k)
        real(dp), intent(inout) :: cluster_weights(k), inertia(k)

        call tally_clusters(labels, squares, weights, sizes, cluster_weights, inertia)
    end subroutine tally
end module run_entries
