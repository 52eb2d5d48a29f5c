!> Turns a search into a decision: the screen's if it is clear, and otherwise the exact one.
module close_calls
    use batches, only: batch
    use datasets, only: dataset
    use distances, only: exact_squares, is_close_call, parts, quick_square
    use kinds, only: dp, int64
    use rivals, only: rival_bound, rival_bounds
    use screens, only: screen
    implicit none (type, external)
    private
    public :: decide_close_calls, sort_exactly, insert_sorted

contains

    !> Makes each row's first `wanted` centres the nearest, in order.
    subroutine decide_close_calls(found, wanted, data, centers, view, bounds)
        type(batch), intent(inout) :: found
        integer, intent(in) :: wanted
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        type(screen), intent(in) :: view
        type(rival_bounds), intent(in) :: bounds

        real(dp) :: squares(3)
        integer :: member, count, nearest(3)

        do member = 1, found%count
            if (found%upper(member, 1) < found%lower(member, 2) &
                .and. found%upper(member, wanted) < found%lower(member, wanted + 1)) cycle
            call list_candidates(found, member, wanted, view, bounds, count)
            call sort_exactly(data, found%row(member), centers, found%candidates(:count), wanted, &
                nearest, squares)
            found%center(member, :wanted) = nearest(:wanted)
            ! The ranks may have changed, so only the best one's bound still covers the others.
            found%lower(member, 2) = found%lower(member, 1)
            found%runner_up(member) = found%lower(member, 1)
        end do
    end subroutine decide_close_calls

    !> The `wanted` nearest of the candidates, in the order of their exact distances and the
    !> lowest-numbered first on a tie. Ranks that no finite distance fills are 0.
    pure subroutine sort_exactly(data, row, centers, candidates, wanted, nearest, squares)
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(in), contiguous :: candidates(:)
        integer, intent(in) :: wanted
        integer, intent(out) :: nearest(wanted + 1)  !< The last is scratch
        real(dp), intent(out) :: squares(wanted + 1)

        integer, parameter :: stride = 64
        real(dp) :: exact(stride)
        integer :: done, entry

        do entry = 1, size(candidates)
            call insert_sorted(quick_square(data, row, centers(:, candidates(entry))), &
                candidates(entry), min(entry, wanted + 1), entry <= wanted + 1, nearest, squares)
        end do
        if (data%columns < parts) return  ! Quick is exact
        associate (ranks => min(size(candidates), wanted + 1))
            if (.not. any(is_close_call(squares(:ranks - 1), squares(2:ranks)))) return
        end associate

        do done = 0, size(candidates) - 1, stride
            associate (listed => candidates(done + 1:min(done + stride, size(candidates))))
                call exact_squares(data, row, centers, listed, exact)
                do entry = 1, size(listed)
                    call insert_sorted(exact(entry), listed(entry), min(done + entry, wanted + 1), &
                        done + entry <= wanted + 1, nearest, squares)
                end do
            end associate
        end do
    end subroutine sort_exactly

    !> Takes a centre into a sorted list, whose last place is free or else must be won.
    pure subroutine insert_sorted(square, center, length, is_free, nearest, squares)
        real(dp), intent(in) :: square
        integer, intent(in) :: center, length
        logical, intent(in) :: is_free
        integer, intent(inout) :: nearest(length)
        real(dp), intent(inout) :: squares(length)

        integer :: rank

        if (.not. is_free) then
            if (.not. precedes(length)) return
        end if
        do rank = length, 2, -1
            if (.not. precedes(rank - 1)) exit
            squares(rank) = squares(rank - 1)
            nearest(rank) = nearest(rank - 1)
        end do
        squares(rank) = square
        nearest(rank) = merge(center, 0, square <= huge(square))
    contains
        pure logical function precedes(rank)
            integer, intent(in) :: rank

            precedes = square < squares(rank) &
                .or. square == squares(rank) .and. center < nearest(rank)
        end function precedes
    end subroutine insert_sorted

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
