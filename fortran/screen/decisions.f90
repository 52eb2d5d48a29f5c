!> Decides among a row's candidates, in float64. No screen can change the answer.
module decisions
    use datasets, only: dataset
    use distances, only: exact_squares, is_close_call, parts, quick_square
    use kinds, only: dp, int64
    implicit none (type, external)
    private
    public :: decide, insert_sorted

contains

    !> The `wanted` nearest of the candidates, in the order of their exact distances and the
    !> lowest-numbered first on a tie. Ranks that no finite distance fills are 0.
    pure subroutine decide(data, row, centers, candidates, wanted, nearest, squares)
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
    end subroutine decide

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
end module decisions
