!> Puts weighted values in order, merges repeats, and sums stretches of them.
module sorted_values
    use kinds, only: dp, int64
    use tuning, only: digit_bits
    implicit none (type, external)
    private
    public :: sort_by_digit, merge_repeats, sum_cells

contains

    !> One pass of a radix sort, on the digit that starts at bit `shift`. It is stable, so repeats
    !> have their weights added in one order on every CPU. If all digits agree, it writes nothing.
    logical function sort_by_digit(values, weights, shift, new_values, new_weights) result(moved)
        real(dp), intent(in), contiguous :: values(:), weights(:)
        integer, intent(in) :: shift
        real(dp), intent(inout), contiguous :: new_values(:), new_weights(:)

        integer(int64) :: filled(0:2**digit_bits), i, digit

        filled = 0
        do i = 1, size(values, 1, int64)
            digit = digit_of(values(i))
            filled(digit + 1) = filled(digit + 1) + 1
        end do
        moved = maxval(filled) < size(values, 1, int64)
        if (.not. moved) return
        do digit = 1, ubound(filled, 1)
            filled(digit) = filled(digit) + filled(digit - 1)
        end do
        do i = 1, size(values, 1, int64)
            digit = digit_of(values(i))
            filled(digit) = filled(digit) + 1
            new_values(filled(digit)) = values(i)
            new_weights(filled(digit)) = weights(i)
        end do
    contains
        !> Of an unsigned integer that rises with the value, and is the same for both zeros.
        pure integer(int64) function digit_of(value)
            real(dp), intent(in) :: value

            integer(int64) :: key

            key = transfer(abs(value), key)
            key = ieor(merge(-key, key, value < 0), ibset(0_int64, 63))
            digit_of = iand(shiftr(key, shift), 2_int64**digit_bits - 1)
        end function digit_of
    end function sort_by_digit

    !> Moves the distinct values of positive weight to the front, each with its total weight.
    integer(int64) function merge_repeats(values, weights) result(count)
        real(dp), intent(inout), contiguous :: values(:), weights(:)

        integer(int64) :: i

        count = 0
        do i = 1, size(values, 1, int64)
            if (weights(i) == 0) cycle
            if (count > 0) then
                if (values(i) == values(count)) then
                    weights(count) = weights(count) + weights(i)
                    cycle
                end if
            end if
            count = count + 1
            values(count) = values(i)
            weights(count) = weights(i)
        end do
    end function merge_repeats

    !> Cell c holds the values after edges(c - 1), up to edges(c). Gives its weight, and how far its
    !> ends lie below and above its mean. No term is negative, so nothing cancels.
    subroutine sum_cells(values, weights, edges, cell_weights, below, above)
        real(dp), intent(in), contiguous :: values(:), weights(:)
        integer(int64), intent(in), contiguous :: edges(0:)
        real(dp), intent(out), contiguous :: cell_weights(:), below(:), above(:)

        integer(int64) :: cell, i
        real(dp) :: weight, from_lowest, from_highest

        do cell = 1, size(cell_weights, 1, int64)
            weight = 0
            from_lowest = 0
            from_highest = 0
            do i = edges(cell - 1) + 1, edges(cell)
                weight = weight + weights(i)
                from_lowest = from_lowest + weights(i) * (values(i) - values(edges(cell - 1) + 1))
                from_highest = from_highest + weights(i) * (values(edges(cell)) - values(i))
            end do
            cell_weights(cell) = weight
            below(cell) = from_lowest / weight
            above(cell) = from_highest / weight
        end do
    end subroutine sum_cells
end module sorted_values
