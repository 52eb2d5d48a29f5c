!> Turns a search into a decision: the screen's if it is clear, and otherwise the exact one.
module close_calls
    use datasets, only: dataset
    use distances, only: exact_squares
    use kinds, only: dp
    use rivals, only: rival_bound, rival_bounds
    use screens, only: screen
    use searches, only: batch
    implicit none (type, external)
    private
    public :: decide_close_calls

contains

    !> Makes each row's first `wanted` centres the nearest, in order.
    subroutine decide_close_calls(found, wanted, data, centers, view, bounds)
        type(batch), intent(inout) :: found
        integer, intent(in) :: wanted
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        type(screen), intent(in) :: view
        type(rival_bounds), intent(in) :: bounds

        integer :: member

        do member = 1, found%count
            if (found%upper(member, 1) < found%lower(member, 2) &
                .and. found%upper(member, wanted) < found%lower(member, wanted + 1)) cycle
            call decide_exactly(found, member, wanted, data, centers, view, bounds)
            ! The ranks may have changed, so only the best one's bound still covers the others.
            found%lower(member, 2) = found%lower(member, 1)
            found%runner_up(member) = found%lower(member, 1)
        end do
    end subroutine decide_close_calls

    !> Replaces a row's centres with the nearest by exact distance, the lowest-numbered on a tie.
    !> The first is 0 if no distance is finite.
    subroutine decide_exactly(found, member, wanted, data, centers, view, bounds)
        type(batch), intent(inout) :: found
        integer, intent(in) :: member, wanted
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        type(screen), intent(in) :: view
        type(rival_bounds), intent(in) :: bounds

        integer, parameter :: stride = 64
        real(dp) :: squares(stride), least(2)
        integer :: nearest(2), count, first, entry

        call list_candidates(found, member, wanted, view, bounds, count)
        least = huge(least)
        nearest = 0
        do first = 0, count - 1, stride
            associate (listed => found%candidates(first + 1:min(first + stride, count)))
                call exact_squares(data, found%row(member), centers, listed, squares)
                do entry = 1, size(listed)
                    if (squares(entry) < least(1)) then
                        least = [squares(entry), least(1)]
                        nearest = [listed(entry), nearest(1)]
                    else if (squares(entry) < least(2)) then
                        least(2) = squares(entry)
                        nearest(2) = listed(entry)
                    end if
                end do
            end associate
        end do
        found%center(member, :) = nearest
    end subroutine decide_exactly

    !> The centres that may be among a row's `wanted` nearest, in rising order of number.
    subroutine list_candidates(found, member, wanted, view, bounds, count)
        type(batch), intent(inout) :: found
        integer, intent(in) :: member, wanted
        type(screen), intent(in) :: view
        type(rival_bounds), intent(in) :: bounds
        integer, intent(out) :: count

        integer :: center

        if (found%depth == 3) then
            if (found%upper(member, wanted) < found%lower(member, 3)) then
                count = 2
                found%candidates(1) = minval(found%center(member, :))
                found%candidates(2) = maxval(found%center(member, :))
                return
            end if
        end if
        count = 0
        do center = 1, view%centers
            if (bounds%slots > 0) then
                if (rival_bound(bounds, found%row(member), center) > found%upper(member, wanted)) cycle
            end if
            count = count + 1
            found%candidates(count) = center
        end do
    end subroutine list_candidates
end module close_calls
