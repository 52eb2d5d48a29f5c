!> Lloyd's algorithm (1982): give each row its nearest centre, move each centre to its rows' mean,
!> and repeat until no row moves.
module lloyd
    use assignment, only: assign_rows, shrink_margins
    use batch_transfers, only: cool
    use cycles, only: has_repeated, start_watch
    use datasets, only: dataset
    use finders, only: center_finder, count_pass, freeze_centers, update_bounds
    use kinds, only: int64
    use lloyd_states, only: lloyd_state
    use momentum, only: go_beyond_means
    use pacing, only: is_due, timer
    use partitions, only: center_on_means, has_empty_cluster, partition
    use status, only: converged, empty_cluster, iteration_limit, paused, run_progress
    use summing, only: sum_moves, sum_rows
    implicit none (type, external)
    private
    public :: iterate_lloyd

contains

    !> Goes on until the run converges, completes iteration `limit`, or is due to pause.
    !> After empty_cluster the centres are still those that left a cluster empty.
    integer function iterate_lloyd(self, clusters, finder, data, progress, limit, clock) &
            result(ifault)
        type(lloyd_state), intent(inout) :: self
        type(partition), intent(inout) :: clusters
        type(center_finder), intent(inout) :: finder
        type(dataset), intent(in) :: data
        type(run_progress), intent(inout) :: progress
        integer(int64), intent(in) :: limit
        type(timer), intent(inout) :: clock

        logical :: is_first

        ifault = paused
        do while (ifault == paused)
            is_first = progress%iteration == 0
            if (.not. self%is_summing) then
                if (.not. assign_rows(self, clusters, finder, data, is_first, clock)) return
                progress%moved = merge(data%rows, 0_int64, is_first)
            else if (is_first) then
                if (.not. sum_rows(clusters%totals, data, clusters%labels, self%cursor, &
                    finder%threads, clock)) return
            else
                if (.not. sum_moves(clusters%totals, data, clusters%labels, self%moves, &
                    progress%moved, self%cursor, finder%threads, clock)) return
            end if
            if (self%is_summing) ifault = end_iteration()
            self%is_summing = .not. self%is_summing
            self%cursor = 0
            if (is_due(clock)) return
        end do
    contains
        integer function end_iteration() result(outcome)
            logical :: is_settled

            outcome = empty_cluster
            if (has_empty_cluster(clusters)) return
            is_settled = progress%moved == 0 .and. .not. self%momentum%is_ahead
            if (.not. is_settled) then
                call center_on_means(clusters, finder%drift, data, .not. is_first, finder%threads)
                call go_beyond_means(self%momentum, clusters, finder%drift, progress%moved, &
                    data%spherical)
                call shrink_margins(self, finder%drift)
                call freeze_centers(finder, clusters%centers)
                call update_bounds(finder)
            end if
            call cool(self%schedule, clusters, progress%moved)
            call count_pass(finder)
            progress%iteration = progress%iteration + 1
            outcome = merge(iteration_limit, paused, progress%iteration >= limit)
            if (self%momentum%is_ahead .or. self%schedule%strength > 0 .and. .not. is_settled) then
                call start_watch(self%watch)  ! A circle that these make is no sign of an end
                return
            end if
            ! Only rows whose centres are equally near within rounding can go round in a circle.
            if (has_repeated(self%watch, 1, clusters%centers)) outcome = converged
            if (is_settled) outcome = converged
        end function end_iteration
    end function iterate_lloyd
end module lloyd
