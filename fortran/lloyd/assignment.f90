!> The first half of a Lloyd step: gives every row its nearest centre.
!>
!> A row is skipped while its margin outlasts the drift of the centres (Hamerly 2010), or if its
!> lower bounds give it a new margin. Only the rest are searched.
module assignment
    use batch_transfers, only: apply_ratios, transfer_batch
    use batches, only: batch, search_request
    use candidates, only: find_nearest
    use datasets, only: dataset
    use drifts, only: advanced, center_drift, stored_lower, stored_upper
    use finders, only: center_finder, open_batch
    use flags, only: flag, list_flagged
    use kinds, only: checked, dp, int32, int64, sp
    use lloyd_checks, only: check_assigned
    use lloyd_states, only: lloyd_state
    use loops, only: loop, loop_chunk, resume_loop
    use lower_bounds, only: exclude_centers, least_bounds
    use pacing, only: timer
    use partitions, only: partition, relabel
    use searches, only: no_discounts
    use summing, only: log_moves
    use tuning, only: largest_chunk, widest_transfer_margin
    implicit none (type, external)
    private
    public :: assign_rows, shrink_margins

    type, extends(loop) :: assigning
        type(lloyd_state), pointer :: state => null()
        type(partition), pointer :: clusters => null()
        type(center_finder), pointer :: finder => null()
        type(dataset) :: data
        type(search_request) :: request
    contains
        procedure :: body => assign_chunk
    end type assigning

contains

    !> Goes on with the pass, and says whether it is complete.
    logical function assign_rows(state, clusters, finder, data, is_first, clock) result(complete)
        type(lloyd_state), intent(inout), target :: state
        type(partition), intent(inout), target :: clusters
        type(center_finder), intent(inout), target :: finder
        type(dataset), intent(in) :: data
        logical, intent(in) :: is_first
        type(timer), intent(in) :: clock

        type(assigning) :: work

        ! A single bound would say no more than the row's margin does.
        work = assigning(state=state, clusters=clusters, finder=finder, data=data, request= &
            search_request(with_bounds=finder%bounds%slots > 1, exclusions=merge(0, 1, is_first)))
        if (state%schedule%strength > 0 .and. .not. is_first) then
            work%request%wanted = 2
            work%request%depth = 3
        end if
        complete = resume_loop(work, state%cursor, data%rows, state%moves%chunk, finder%threads, &
            clock)
    end function assign_rows

    subroutine assign_chunk(self, chunk)
        class(assigning), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        call assign(self%state, self%clusters, self%finder, self%data, &
            open_batch(self%finder, chunk%thread, self%request), chunk%first, chunk%last)
    end subroutine assign_chunk

    subroutine assign(state, clusters, finder, data, found, first, last)
        type(lloyd_state), intent(inout) :: state
        type(partition), intent(inout) :: clusters
        type(center_finder), intent(inout) :: finder
        type(dataset), intent(in) :: data
        type(batch), intent(inout) :: found
        integer(int64), intent(in) :: first, last

        integer(int64) :: doubtful(largest_chunk), row
        integer(int32) :: flagged(largest_chunk)
        real(sp) :: renewed(largest_chunk)
        integer :: positions(largest_chunk), count, done, entry

        count = int(last - first + 1)
        if (found%request%exclusions == 0) then
            do entry = 1, count
                doubtful(entry) = first - 1 + entry
            end do
        else
            call list_without_margin(clusters%labels(first:last), state%margins(first:last), &
                state%losses)
            if (found%request%with_bounds) call renew_from_bounds(clusters%labels, state%to_own, &
                finder%drift%total, state%losses, state%margins)
            call log_moves(state%moves, data, first, 0, found%row, found%excluded, found%center)
        end if

        do done = 0, count - 1, found%capacity
            found%count = min(found%capacity, count - done)
            found%row(:found%count) = doubtful(done + 1:done + found%count)
            if (found%request%exclusions > 0) call exclude_own(clusters%labels)
            call find_nearest(finder, found, data, clusters%centers)
            if (found%request%wanted == 2) call transfer_batch(state%schedule, clusters, data, &
                found)
            call relabel(clusters, found%count, found%row, found%center)
            call store_margins(state%losses, state%margins)
            if (found%request%exclusions > 0) call log_moves(state%moves, data, first, &
                found%count, found%row, found%excluded, found%center)
            if (found%request%with_bounds) call store_bounds(finder%drift%total, state%to_own)
        end do
        if (checked) call check_assigned(state, clusters, finder, data, first, last)
    contains
        subroutine list_without_margin(labels, margins, losses)
            integer, intent(in) :: labels(last - first + 1)
            real(sp), intent(in) :: margins(last - first + 1), losses(clusters%count)

            flagged(:size(labels)) = flag(margins <= losses(labels))
            call list_flagged(size(labels), flagged, positions, count)
            doubtful(:count) = first - 1 + positions(:count)
        end subroutine list_without_margin

        subroutine renew_from_bounds(labels, to_own, drift, losses, margins)
            integer, intent(in) :: labels(data%rows)
            real(sp), intent(in) :: to_own(data%rows), drift(clusters%count), losses(clusters%count)
            real(sp), intent(inout) :: margins(data%rows)

            real(sp) :: lost(largest_chunk)
            integer :: listed

            listed = count
            call least_bounds(finder%bounds, listed, doubtful, no_discounts, no_discounts, renewed)
            if (found%request%wanted == 2) then
                positions(:listed) = labels(doubtful(:listed))
                call apply_ratios(state%schedule, data, listed, doubtful, positions, renewed)
            end if
            do entry = 1, listed
                row = doubtful(entry)
                renewed(entry) = renewed(entry) - (to_own(row) + drift(labels(row)))
                lost(entry) = losses(labels(row))
            end do
            margins(doubtful(:listed)) = stored_lower(renewed(:listed), lost(:listed))
            flagged(:listed) = flag(renewed(:listed) <= 0)
            call list_flagged(listed, flagged, positions, count)
            do entry = 1, count
                doubtful(entry) = doubtful(positions(entry))
            end do
        end subroutine renew_from_bounds

        subroutine exclude_own(labels)
            integer, intent(in) :: labels(data%rows)

            found%excluded(:found%count, 1) = labels(found%row(:found%count))
        end subroutine exclude_own

        subroutine store_margins(losses, margins)
            real(sp), intent(in) :: losses(clusters%count)
            real(sp), intent(inout) :: margins(data%rows)

            if (found%request%wanted == 2) then
                call apply_ratios(state%schedule, data, found%count, found%row, found%center, &
                    found%lower(:, 2))
            else if (state%schedule%strength > 0) then  ! The clusters have no weights yet
                found%lower(:found%count, 2) = found%lower(:found%count, 2) * real(1 &
                    - widest_transfer_margin - 1.0e-6_dp, sp)
            end if
            do entry = 1, found%count
                renewed(entry) = stored_lower(max(0.0_sp, found%lower(entry, 2) &
                    - found%upper(entry, 1)), losses(found%center(entry, 1)))
            end do
            margins(found%row(:found%count)) = renewed(:found%count)
        end subroutine store_margins

        subroutine store_bounds(drift, to_own)
            real(sp), intent(in) :: drift(clusters%count)
            real(sp), intent(inout) :: to_own(data%rows)

            do entry = 1, found%count
                to_own(found%row(entry)) = stored_upper(found%upper(entry, 1), &
                    drift(found%center(entry, 1)))
            end do
            call exclude_centers(finder%bounds, found%count, found%row, found%center, &
                found%runner_up)
        end subroutine store_bounds
    end subroutine assign

    !> A row's margin shrinks at most by its own centre's step and the longest step of another.
    subroutine shrink_margins(state, drift)
        type(lloyd_state), intent(inout) :: state
        type(center_drift), intent(in) :: drift

        real(sp) :: longest, next_longest
        integer :: cluster

        longest = 0
        next_longest = 0
        do cluster = 1, size(drift%recent)
            next_longest = max(next_longest, min(longest, drift%recent(cluster)))
            longest = max(longest, drift%recent(cluster))
        end do
        do cluster = 1, size(drift%recent)
            associate (step => drift%recent(cluster))
                state%losses(cluster) = advanced(state%losses(cluster), &
                    step + merge(next_longest, longest, step == longest))
            end associate
        end do
    end subroutine shrink_margins
end module assignment
