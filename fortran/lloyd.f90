!> Lloyd's algorithm (1982): give each row its nearest centre, move each centre to its rows' mean,
!> and repeat until no row moves.
module lloyd
    use assignment, only: advance_clocks, assign_rows
    use centering, only: center_on_mean, has_empty_cluster, sum_moves, sum_rows
    use clusterings, only: assigning, clustering, converged, empty_cluster, enter_phase, &
        iteration_limit, lloyd_finished, paused, summing_moves, summing_rows
    use cycles, only: has_repeated
    use datasets, only: dataset
    use drifts, only: move_anchors
    use kinds, only: dp, int64
    use rivals, only: follow_centers
    implicit none (type, external)
    private
    public :: iterate_lloyd

contains

    !> Goes on until the run converges, completes iteration `limit`, or passes the deadline.
    !> After empty_cluster the centres are still those that left a cluster empty.
    function iterate_lloyd(data, fit, limit, deadline) result(ifault)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        integer(int64), intent(in) :: limit
        real(dp), intent(in) :: deadline
        integer :: ifault

        ifault = paused
        do while (ifault == paused)
            if (fit%phase == assigning) then
                if (.not. assign_rows(data, fit, 1, deadline)) return
                fit%moved = merge(data%rows, 0_int64, fit%iteration == 0)
                call enter_phase(fit, merge(summing_rows, summing_moves, fit%iteration == 0))
            end if

            if (fit%phase == summing_moves) then
                if (.not. sum_moves(data, fit, deadline)) return
            else
                if (.not. sum_rows(data, fit%labels, fit%totals, fit%cursor, fit%threads, &
                    deadline)) return
            end if

            if (has_empty_cluster(fit)) then
                ifault = empty_cluster
            else
                if (fit%moved > 0) call move_centers(data, fit)
                ifault = end_iteration(fit, limit)
            end if
        end do
    end function iterate_lloyd

    subroutine move_centers(data, fit)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit

        integer :: cluster
        logical :: after_moves

        after_moves = fit%phase == summing_moves
        if (size(fit%centers, kind=int64) < 4096) then
            do cluster = 1, fit%clusters
                call center_on_mean(data, fit, cluster, after_moves)
            end do
        else
            !$omp parallel do num_threads(fit%threads)
            do cluster = 1, fit%clusters
                call center_on_mean(data, fit, cluster, after_moves)
            end do
        end if
        fit%follows_sums = .true.
        call advance_clocks(fit)
        call move_anchors(fit%motion, fit%centers, fit%view)
        call follow_centers(fit%rivals, fit%view, fit%motion)
    end subroutine move_centers

    function end_iteration(fit, limit) result(ifault)
        type(clustering), intent(inout) :: fit
        integer(int64), intent(in) :: limit
        integer :: ifault

        logical :: repeated

        fit%iteration = fit%iteration + 1
        ! Only rows whose centres are equally near within rounding can go round in a circle.
        repeated = has_repeated(fit%watch, assigning, fit%centers)
        if (fit%moved == 0 .or. repeated) then
            ifault = converged
            call enter_phase(fit, lloyd_finished)
        else
            ifault = merge(iteration_limit, paused, fit%iteration >= limit)
            call enter_phase(fit, assigning)
        end if
    end function end_iteration
end module lloyd
