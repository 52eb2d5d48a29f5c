!> All that f2py sees: explicit shapes, 64-bit sizes, and no logic.
!>
!> x is Python's C-ordered array, transposed. Empty scales and weights stand for ones. Labels and
!> rows count from 0. A routine with a cursor returns after some 30 ms; call it again until
!> cursor >= n. A routine with a buffer has a partner, *_bytes, that gives the buffer's size.
module entry_points
    use kinds, only: dp, int8, int32, int64, sp, wp
    implicit none (type, external)
    public

contains

    subroutine extremes(x, threads, low, high, d, n)
        !f2py threadsafe
        use ranges, only: find_extremes
        integer(int64), intent(in) :: d, n
        real(wp), intent(in) :: x(d, n)
        integer(int32), intent(in) :: threads
        real(dp), intent(out) :: low, high

        call find_extremes(d * n, x, threads, low, high)
    end subroutine extremes

    subroutine run_bytes(n, d, k, spare_bytes, may_copy, threads, bytes)
        use arenas, only: arena, bytes_needed
        use workspaces, only: lay_out_run, run_state
        integer(int64), intent(in) :: n, spare_bytes
        integer(int32), intent(in) :: d, k, may_copy, threads
        integer(int64), intent(out) :: bytes

        type(arena) :: memory
        type(run_state) :: run

        call lay_out_run(run, memory, n, d, k, spare_bytes, may_copy /= 0, threads)
        bytes = bytes_needed(memory)
    end subroutine run_bytes

    subroutine start_run(buffer, centers, n, reach, spare_bytes, may_copy, threads, bytes, d, k)
        !f2py threadsafe
        use arenas, only: arena, arena_over
        use clusterings, only: start_clustering
        use workspaces, only: lay_out_run, run_in, run_state
        integer(int64), intent(in) :: n, spare_bytes, bytes, d, k
        integer(int8), intent(inout), target :: buffer(bytes)
        real(dp), intent(in) :: centers(d, k), reach
        integer(int32), intent(in) :: may_copy, threads

        type(arena) :: memory
        type(run_state), pointer :: run

        memory = arena_over(buffer)
        run => run_in(buffer)
        call lay_out_run(run, memory, n, int(d), int(k), spare_bytes, may_copy /= 0, threads)
        call start_clustering(run%fit, centers, reach)
    end subroutine start_run

    !> Runs Hartigan-Wong if `transfers` is nonzero, and otherwise Lloyd. Call again if ifault < 0.
    subroutine advance_run(x, scales, weights, buffer, transfers, limit, ifault, iteration, moved, &
            d, n, ns, nw, bytes)
        !f2py threadsafe
        use datasets, only: view_of
        use hartigan_wong, only: kmns
        use lloyd, only: iterate_lloyd
        use pacing, only: next_deadline
        use workspaces, only: run_in, run_state
        integer(int64), intent(in) :: d, n, ns, nw, bytes, limit
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns), weights(nw)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int32), intent(in) :: transfers
        integer(int32), intent(out) :: ifault
        integer(int64), intent(out) :: iteration, moved

        type(run_state), pointer :: run

        run => run_in(buffer)
        if (transfers /= 0) then
            ifault = kmns(view_of(x, scales, weights), run%fit, run%stages, limit, next_deadline())
        else
            ifault = iterate_lloyd(view_of(x, scales, weights), run%fit, limit, next_deadline())
        end if
        iteration = run%fit%iteration
        moved = run%fit%moved
    end subroutine advance_run

    !> Copies out a run's state; labels may be empty. The centres are `exact` if summing the rows
    !> afresh would give the same.
    subroutine read_run(buffer, centers, cluster_weights, labels, exact, bytes, d, k, n)
        !f2py threadsafe
        use sums, only: is_as_if_fresh
        use workspaces, only: run_in, run_state
        integer(int64), intent(in) :: bytes, d, k, n
        integer(int8), intent(inout), target :: buffer(bytes)
        real(dp), intent(inout) :: centers(d, k), cluster_weights(k)
        integer(int32), intent(inout) :: labels(n)
        integer(int32), intent(out) :: exact

        type(run_state), pointer :: run

        run => run_in(buffer)
        centers = run%fit%centers
        cluster_weights = run%fit%weights
        labels = run%fit%labels(:n) - 1
        exact = 0
        if (run%fit%follows_sums) exact = merge(1, 0, is_as_if_fresh(run%fit%totals))
    end subroutine read_run

    !> Sums the rows of each cluster into totals, as module sums describes them.
    subroutine sum_clusters(x, scales, weights, labels, totals, threads, cursor, &
            d, n, ns, nw, width, k)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        use centering, only: sum_rows
        use datasets, only: view_of
        use pacing, only: next_deadline
        use sums, only: cluster_sums
        integer(int64), intent(in) :: d, n, ns, nw, width, k
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns), weights(nw)
        integer(int32), intent(in) :: labels(n), threads
        real(dp), intent(inout), target :: totals(width, 2, k)
        integer(int64), intent(inout) :: cursor

        type(cluster_sums) :: from_zero

        from_zero%columns = int(d)
        from_zero%totals(1:, 1:, 0:) => totals
        if (sum_rows(view_of(x, scales, weights), labels, from_zero, cursor, threads, &
            next_deadline())) cursor = n
    end subroutine sum_clusters

    !> Moves centres to the means that totals give, or to their directions if `spherical`.
    subroutine take_means(totals, centers, spherical, scratch, width, k, d)
        !f2py threadsafe
        use sums, only: cluster_sums, keep_direction, members_in, take_mean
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
        use sampling, only: draw_sample
        integer(int64), intent(in) :: n, nw, m
        real(dp), intent(in) :: costs(n), weights(nw), fractions(m)
        integer(int64), intent(inout) :: rows(m)
        real(dp), intent(inout) :: new_weights(m)
        integer(int64), intent(out) :: count
        real(dp), intent(out) :: total

        call draw_sample(costs, weights, fractions, rows, new_weights, count, total)
    end subroutine draw_rows

    subroutine seeding_bytes(judges, d, k, bytes)
        use arenas, only: arena, bytes_needed
        use juries, only: jury, lay_out_jury
        integer(int64), intent(in) :: judges
        integer(int32), intent(in) :: d, k
        integer(int64), intent(out) :: bytes

        type(arena) :: memory
        type(jury) :: panel

        call lay_out_jury(panel, memory, judges, d, k)
        bytes = bytes_needed(memory)
    end subroutine seeding_bytes

    !> Call again until `complete`.
    subroutine seed_greedily(x, scales, reach, rows, weights, draws, share, seeds, known, buffer, &
            threads, heard, enough, complete, d, n, ns, judges, trials, k, bytes)
        !f2py threadsafe
        !f2py intent(in, out) heard, enough
        use arenas, only: arena, arena_over
        use datasets, only: view_of
        use juries, only: jury, lay_out_jury
        use pacing, only: next_deadline
        use screens, only: scale_for
        use seeding, only: add_seeds
        integer(int64), intent(in) :: d, n, ns, judges, trials, k, bytes
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns), weights(judges)
        integer(int64), intent(in), target :: rows(judges)
        real(dp), intent(in) :: reach, draws(trials, k), share
        integer(int64), intent(inout) :: seeds(k)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int32), intent(in) :: known, threads
        integer(int32), intent(inout) :: heard
        real(dp), intent(inout) :: enough
        integer(int32), intent(out) :: complete

        type(arena) :: memory
        type(jury) :: panel

        memory = arena_over(buffer)
        call lay_out_jury(panel, memory, judges, int(d), int(k))
        panel%rows => rows
        panel%weights => weights
        panel%scale = scale_for(reach)
        complete = merge(1, 0, add_seeds(view_of(x, scales), panel, draws, share, seeds, known, &
            heard, enough, threads, next_deadline()))
    end subroutine seed_greedily

    subroutine query_bytes(n, d, k, wanted, measured, manhattan, threads, bytes)
        use arenas, only: arena, bytes_needed
        use query_plans, only: lay_out_query, query
        integer(int64), intent(in) :: n
        integer(int32), intent(in) :: d, k, wanted, measured, manhattan, threads
        integer(int64), intent(out) :: bytes

        type(arena) :: memory
        type(query) :: plan

        call lay_out_query(plan, memory, n, d, k, wanted, measured /= 0, manhattan /= 0, threads)
        bytes = bytes_needed(memory)
    end subroutine query_bytes

    !> squares may be empty if one centre is wanted.
    subroutine rank_centers(x, scales, centers, manhattan, nearest, squares, buffer, threads, &
            cursor, d, n, ns, k, wanted, nq, bytes)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        use datasets, only: view_of
        use queries, only: find_nearest
        integer(int64), intent(in) :: d, n, ns, k, wanted, nq, bytes
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns)
        real(dp), intent(in) :: centers(d, k)
        integer(int32), intent(inout) :: nearest(wanted, n)
        real(dp), intent(inout) :: squares(wanted, nq)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int32), intent(in) :: manhattan, threads
        integer(int64), intent(inout) :: cursor

        call find_nearest(view_of(x, scales), centers, manhattan /= 0, nearest, squares, buffer, &
            threads, cursor)
    end subroutine rank_centers

    subroutine cost_rows(x, scales, centers, labels, squares, threads, cursor, d, n, ns, k, nl)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        use costs, only: cost_each_row
        use datasets, only: view_of
        use pacing, only: next_deadline
        integer(int64), intent(in) :: d, n, ns, k, nl
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns)
        real(dp), intent(in) :: centers(d, k)
        integer(int32), intent(in) :: labels(nl), threads
        real(dp), intent(inout) :: squares(n)
        integer(int64), intent(inout) :: cursor

        call cost_each_row(view_of(x, scales), centers, labels, squares, cursor, threads, &
            next_deadline())
    end subroutine cost_rows

    subroutine tally(labels, row_costs, weights, sizes, cluster_weights, inertia, n, nw, k)
        !f2py threadsafe
        use costs, only: tally_clusters
        integer(int64), intent(in) :: n, nw, k
        integer(int32), intent(in) :: labels(n)
        real(dp), intent(in) :: row_costs(n), weights(nw)
        integer(int64), intent(inout) :: sizes(k)
        real(dp), intent(inout) :: cluster_weights(k), inertia(k)

        call tally_clusters(labels, row_costs, weights, sizes, cluster_weights, inertia)
    end subroutine tally

    subroutine table_bytes(d, k, threads, bytes)
        use arenas, only: arena, bytes_needed
        use tables, only: euclidean_distance, lay_out_table, table_plan
        integer(int32), intent(in) :: d, k, threads
        integer(int64), intent(out) :: bytes

        type(arena) :: memory
        type(table_plan) :: plan

        call lay_out_table(plan, memory, d, k, euclidean_distance, threads)
        bytes = bytes_needed(memory)
    end subroutine table_bytes

    !> One of the two tables is empty.
    subroutine tabulate(x, scales, centers, measure, wide, narrow, buffer, threads, cursor, &
            d, n, ns, k, n64, n32, bytes)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        use arenas, only: arena, arena_over
        use datasets, only: view_of
        use tables, only: fill_table, lay_out_table, table_plan
        integer(int64), intent(in) :: d, n, ns, k, n64, n32, bytes
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns)
        real(dp), intent(in) :: centers(d, k)
        integer(int32), intent(in) :: measure, threads
        real(dp), intent(inout) :: wide(k, n64)
        real(sp), intent(inout) :: narrow(k, n32)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int64), intent(inout) :: cursor

        type(arena) :: memory
        type(table_plan) :: plan

        memory = arena_over(buffer)
        call lay_out_table(plan, memory, int(d), int(k), measure, threads)
        call fill_table(plan, view_of(x, scales), centers, wide, narrow, cursor)
    end subroutine tabulate

    subroutine limits(most_ranked, seeding_trials)
        use juries, only: trials
        use query_plans, only: most_wanted
        integer(int32), intent(out) :: most_ranked, seeding_trials

        most_ranked = most_wanted
        seeding_trials = trials
    end subroutine limits

    !> Cores that this process may use, and the limit of OMP_NUM_THREADS or threadpoolctl.
    subroutine count_threads(cores, limit)
        use omp_lib, only: omp_get_max_threads, omp_get_num_procs
        integer(int32), intent(out) :: cores, limit

        cores = omp_get_num_procs()
        limit = omp_get_max_threads()
    end subroutine count_threads

    !> libgomp hangs in a forked child unless its threads were ended first.
    subroutine end_threads(status)
        use omp_lib, only: omp_pause_resource_all, omp_pause_soft
        integer(int32), intent(out) :: status

        status = omp_pause_resource_all(omp_pause_soft)
    end subroutine end_threads

    subroutine name_compiler(name)
        use kinds, only: compiler
        character(len=100), intent(out) :: name

        name = compiler
    end subroutine name_compiler
end module entry_points
