!> Turns a search into a decision: the screen's if it is clear, and otherwise the exact one.
module close_calls
    use batches, only: batch
    use datasets, only: dataset
    use distances, only: exact_squares
    use kinds, only: dp, int64
    use rivals, only: rival_bound, rival_bounds
    use screens, only: screen
    implicit none (type, external)
    private
    public :: decide_close_calls, sort_exactly

contains

    !> Makes each row's first `wanted` centres the nearest, in order.
    subroutine decide_close_calls(found, wanted, data, centers, view, bounds)
        type(batch), intent(inout) :: found
        integer, intent(in) :: wanted
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        type(screen), intent(in) :: view
        type(rival_bounds), intent(in) :: bounds

        real(dp) :: squares(2)
        integer :: member, count, nearest(2)

        do member = 1, found%count
            if (found%upper(member, 1) < found%lower(member, 2) &
                .and. found%upper(member, wanted) < found%lower(member, wanted + 1)) cycle
            call list_candidates(found, member, wanted, view, bounds, count)
            call sort_exactly(data, found%row(member), centers, found%candidates(:count), nearest, &
                squares)
            found%center(member, :) = nearest
            ! The ranks may have changed, so only the best one's bound still covers the others.
            found%lower(member, 2) = found%lower(member, 1)
            found%runner_up(member) = found%lower(member, 1)
        end do
    end subroutine decide_close_calls

    !> The nearest of the candidates by exact distance, in order, the lowest-numbered on a tie.
    !> Ranks that no finite distance fills are 0.
    pure subroutine sort_exactly(data, row, centers, candidates, nearest, squares)
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(in), contiguous :: candidates(:)
        integer, intent(out), contiguous :: nearest(:)
        real(dp), intent(out), contiguous :: squares(:)

        integer, parameter :: stride = 64
        real(dp) :: exact(stride)
        integer :: done, entry, rank

        nearest = 0
        squares = huge(squares)
        do done = 0, size(candidates) - 1, stride
            associate (listed => candidates(done + 1:min(done + stride, size(candidates))))
                call exact_squares(data, row, centers, listed, exact)
                do entry = 1, size(listed)
                    do rank = min(done + entry, size(nearest)), 1, -1
                        if (.not. (exact(entry) < squares(rank) .or. &
                            exact(entry) == squares(rank) .and. listed(entry) < nearest(rank))) exit
                        if (rank < min(done + entry, size(nearest))) then
                            squares(rank + 1) = squares(rank)
                            nearest(rank + 1) = nearest(rank)
                        end if
                        squares(rank) = exact(entry)
                        nearest(rank) = listed(entry)
                    end do
                end do
            end associate
        end do
    end subroutine sort_exactly

    !> The centres that may be among a row's `wanted` nearest.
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
                found%candidates(1:2) = found%center(member, :)
                return
            end if
        end if
        count = 0
        do center = 1, view%centers
            if (bounds%slots > 0) then
                if (rival_bound(bounds, found%row(member), center) &
                    > found%upper(member, wanted)) cycle
            end if
            count = count + 1
            found%candidates(count) = center
        end do
    end subroutine list_candidates
end module close_calls
