!> All that f2py sees: explicit shapes, 64-bit sizes, and no logic.
!>
!> x is Python's C-ordered array, transposed. Empty scales and weights stand for ones. Labels and
!> rows count from 0. A routine with a cursor returns after some 30 ms; call it again until
!> cursor >= n. A routine with a buffer has a partner, *_bytes, that gives the buffer's size.
module entry_points
    use, intrinsic :: iso_c_binding, only: c_f_pointer
    use arenas, only: arena, arena_over, bytes_needed, record_in
    use batches, only: most_wanted
    use costs, only: row_costs, tally_clusters
    use datasets, only: view_of
    use finders, only: start_finder
    use helpers, only: end_helpers, forget_helpers, shared_time, waiting_time
    use kinds, only: compiler, dp, int32, int64, int8, sp, wp
    use loops, only: pass_over
    use omp_lib, only: omp_get_max_threads
    use pacing, only: next_pause, timer
    use partitions, only: start_partition
    use queries, only: query
    use query_plans, only: lay_out_query, query_plan, start_query
    use ranges, only: find_extremes
    use sampling, only: draw_sample
    use seed_samples, only: lay_out_sample, seed_sample, start_sample, trials
    use seeding, only: add_seeds
    use summing, only: sum_rows
    use sums, only: cluster_sums, is_as_if_fresh, keep_direction, members_in, take_mean
    use tables, only: convert_centers, euclidean_distance, half_square, lay_out_table, &
        manhattan_distance, table_plan
    use tuning, only: float64_cost, forced, path_names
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

    subroutine run_bytes(n, d, k, spare_bytes, may_copy, threads, bytes)
        integer(int64), intent(in) :: n, spare_bytes
        integer(int32), intent(in) :: d, k, may_copy, threads
        integer(int64), intent(out) :: bytes

        type(arena) :: memory
        type(run_state) :: run

        call lay_out_run(run, memory, n, d, k, spare_bytes, may_copy /= 0, threads)
        bytes = bytes_needed(memory, storage_size(run))
    end subroutine run_bytes

    subroutine start_run(buffer, centers, n, value_range, spare_bytes, may_copy, threads, bytes, &
        d, k)
        !f2py threadsafe
        integer(int64), intent(in) :: n, spare_bytes, bytes, d, k
        integer(int8), intent(inout), target :: buffer(bytes)
        real(dp), intent(in) :: centers(d, k), value_range
        integer(int32), intent(in) :: may_copy, threads

        type(arena) :: memory
        type(run_state), pointer :: run

        call c_f_pointer(record_in(buffer, storage_size(run), memory), run)
        call lay_out_run(run, memory, n, int(d), int(k), spare_bytes, may_copy /= 0, threads)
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
    subroutine take_means(totals, centers, spherical, scratch, width, k, d)
        !f2py threadsafe
        integer(int64), intent(in) :: width, k, d
        real(dp), intent(inout), target :: totals(width, 2, k)
        real(dp), intent(inout) :: centers(d, k), scratch(d, 2)
        integer(int32), intent(in) :: spherical

        type(cluster_sums) :: given
        real(dp) :: weight
        integer :: cluster
        logical :: reliable

        given%columns = int(d)
        given%totals => totals
        do cluster = 1, int(k)
            if (members_in(given, cluster) == 0) cycle
            call take_mean(given, cluster, scratch(:, 1), scratch(:, 2), weight, reliable)
            if (spherical /= 0) call keep_direction(scratch(:, 1), centers(:, cluster))
            centers(:, cluster) = scratch(:, 1)
        end do
    end subroutine take_means

    subroutine draw_rows(costs, weights, fractions, rows, new_weights, count, total, n, nw, m)
        !f2py threadsafe
        integer(int64), intent(in) :: n, nw, m
        real(dp), intent(in) :: costs(n), weights(nw), fractions(m)
        integer(int64), intent(inout) :: rows(m)
        real(dp), intent(inout) :: new_weights(m)
        integer(int64), intent(out) :: count
        real(dp), intent(out) :: total

        call draw_sample(costs, weights, fractions, rows, new_weights, count, total)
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

    subroutine query_bytes(n, d, k, wanted, measured, manhattan, threads, bytes)
        integer(int64), intent(in) :: n
        integer(int32), intent(in) :: d, k, wanted, measured, manhattan, threads
        integer(int64), intent(out) :: bytes

        type(arena) :: memory
        type(query_plan) :: plan

        call lay_out_query(plan, memory, n, d, k, wanted, measured /= 0, manhattan /= 0, threads)
        bytes = bytes_needed(memory, storage_size(plan))
    end subroutine query_bytes

    !> squares may be empty if one centre is wanted.
    subroutine rank_centers(x, scales, centers, manhattan, nearest, squares, buffer, threads, &
            cursor, d, n, ns, k, wanted, nq, bytes)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        integer(int64), intent(in) :: d, n, ns, k, wanted, nq, bytes
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns), centers(d, k)
        integer(int32), intent(inout), target :: nearest(wanted, n)
        real(dp), intent(inout), target :: squares(wanted, nq)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int32), intent(in) :: manhattan, threads
        integer(int64), intent(inout) :: cursor

        type(arena) :: memory
        type(query_plan), pointer :: plan
        type(query) :: work

        call c_f_pointer(record_in(buffer, storage_size(plan), memory), plan)
        if (cursor == 0) then
            call lay_out_query(plan, memory, n, int(d), int(k), int(wanted), nq > 0, &
                manhattan /= 0, threads)
            call start_query(plan, centers, measured=nq > 0)
        end if
        work = query(plan=plan, data=view_of(x, scales), centers=centers, nearest=nearest, &
            squares=squares)
        call pass_over(work, cursor, n, int(d), int(k), threads)
    end subroutine rank_centers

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

    subroutine table_bytes(d, k, threads, bytes)
        integer(int32), intent(in) :: d, k, threads
        integer(int64), intent(out) :: bytes

        type(arena) :: memory
        type(table_plan) :: plan

        call lay_out_table(plan, memory, d, k, euclidean_distance, threads)
        bytes = bytes_needed(memory, 0)
    end subroutine table_bytes

    !> One of the two tables is empty.
    subroutine tabulate(x, scales, centers, measure, wide, narrow, buffer, threads, cursor, &
            d, n, ns, k, n64, n32, bytes)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        integer(int64), intent(in) :: d, n, ns, k, n64, n32, bytes
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns), centers(d, k)
        integer(int32), intent(in) :: measure, threads
        real(dp), intent(inout), target :: wide(k, n64)
        real(sp), intent(inout), target :: narrow(k, n32)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int64), intent(inout) :: cursor

        type(arena) :: memory
        type(table_plan) :: plan

        memory = arena_over(buffer)
        call lay_out_table(plan, memory, int(d), int(k), measure, threads)
        if (cursor == 0) call convert_centers(plan, centers)
        plan%data = view_of(x, scales)
        plan%centers => centers
        plan%wide => wide
        plan%narrow => narrow
        call pass_over(plan, cursor, n, int(d), float64_cost * int(k), threads)
    end subroutine tabulate

    subroutine constants(most_ranked, seeding_trials, measures)
        integer(int32), intent(out) :: most_ranked, seeding_trials, measures(3)

        most_ranked = most_wanted
        seeding_trials = trials
        measures = [euclidean_distance, manhattan_distance, half_square]
    end subroutine constants

    !> For tests: forces one of the choices in module tuning or, with -1, frees it.
    subroutine force_path(name, value, is_known)
        character(len=*), intent(in) :: name
        integer(int32), intent(in) :: value
        integer(int32), intent(out) :: is_known

        is_known = count(path_names == name)
        where (path_names == name) forced = value
    end subroutine force_path

    !> That of OMP_NUM_THREADS or threadpoolctl.
    subroutine thread_limit(limit)
        integer(int32), intent(out) :: limit

        limit = omp_get_max_threads()
    end subroutine thread_limit

    subroutine before_fork()
        call end_helpers()
    end subroutine before_fork

    subroutine after_fork_in_child()
        call forget_helpers()
    end subroutine after_fork_in_child

    subroutine helper_times(nanoseconds)
        integer(int64), intent(out) :: nanoseconds(2)

        nanoseconds = [shared_time, waiting_time]
    end subroutine helper_times

    subroutine name_compiler(name)
        character(len=100), intent(out) :: name

        name = compiler
    end subroutine name_compiler
end module entry_points
