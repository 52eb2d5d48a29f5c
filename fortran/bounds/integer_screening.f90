!> Screens some of a batch's rows against one panel of centres, by integer dot products.
module integer_screening
    use batches, only: batch, most_rows
    use datasets, only: dataset
    use error_bounds, only: absolute_error_of, far_away
    use finders, only: center_finder
    use flags, only: flag, list_flagged, pack_flags
    use integer_screens, only: bound_squares, flag_coarse, to_unsigned
    use integer_tiles, only: dot_points
    use kinds, only: int32, lanes, sp
    use quantized_rows, only: load_digits
    use screened_rows, only: convert_row
    use tiles, only: square_between
    implicit none (type, external)
    private
    public :: load_batch_digits, screen_by_dots

contains

    subroutine load_batch_digits(finder, self, data)
        type(center_finder), intent(in) :: finder
        type(batch), intent(inout) :: self
        type(dataset), intent(in) :: data

        integer :: member
        logical :: is_narrow

        ! With 8 bits every row needs its float32 point. With 16 few do, so those are made again.
        is_narrow = finder%integers%bits == 8
        do member = 1, self%count
            associate (rounded => self%rounded(member))
                call load_digits(finder%quantized, data, finder%screen, self%row(member), &
                    finder%integers%bits, self%points(:, merge(member, 1, is_narrow)), &
                    self%digits(:, merge(1, member, is_narrow)), rounded)
                if (is_narrow) call to_unsigned(data%columns, self%digits, self%bytes(:, member))
                self%error(member) = absolute_error_of(2 * (rounded%square + rounded%error**2))
            end associate
        end do
        self%has_point(:self%count) = is_narrow
    end subroutine load_batch_digits

    !> Each square is a lower bound. If it may be of a wanted rank, it is also within the tolerance.
    subroutine screen_by_dots(finder, self, data, place, count, queue, squares)
        type(center_finder), intent(in) :: finder
        type(batch), intent(inout) :: self
        type(dataset), intent(in) :: data
        integer, intent(in) :: place, count, queue(self%capacity)
        real(sp), intent(out) :: squares(lanes, self%capacity)

        integer(int32) :: flagged(lanes), may_rank(most_rows), coarse
        real(sp) :: shares(lanes), least(most_rows), limits(most_rows), unused
        integer :: positions(most_rows), listed, position, entry, lane, rank

        call bound_squares(finder%integers, place, self%digits, self%bytes, self%rounded, &
            count + modulo(-count, dot_points), queue, squares, least)
        ! A fit's margins need the runner-up too. With 8 bits that would cost more than it saves.
        rank = self%request%wanted
        if (finder%bounds%slots > 0 .and. finder%integers%bits == 16) rank = rank + 1
        shares = 0
        if (self%request%by_joining) shares = self%request%joining%shares(place:place + lanes - 1)
        call find_limits(self%key(:, rank), finder%screen%place_mask)
        call list_flagged(count, may_rank, positions, listed)
        do position = 1, listed
            entry = positions(position)
            associate (member => queue(entry), screen => finder%screen)
                call flag_coarse(finder%integers, place, self%rounded(member), squares(:, entry), &
                    limits(entry), flagged)
                coarse = pack_flags(lanes, flagged)
                if (coarse == 0) cycle
                if (.not. self%has_point(member)) then
                    call convert_row(screen, data, self%row(member), self%points(:, member), unused)
                    self%has_point(member) = .true.
                end if
                do while (coarse /= 0)
                    lane = trailz(coarse)
                    squares(lane + 1, entry) = square_between(data%columns, self%points(:, &
                        member), screen%points(:, place + lane))
                    coarse = iand(coarse, coarse - 1)
                end do
            end associate
        end do
    contains
        !> No square above a row's limit can have a key below that of its last rank.
        subroutine find_limits(keys, place_mask)
            integer(int32), intent(in) :: keys(most_rows), place_mask

            limits(:count) = as_square(ior(min(keys(queue(:count)), transfer(far_away**2, &
                place_mask)), place_mask))
            if (self%request%by_joining) limits(:count) = limits(:count) * (1 &
                + 4 * epsilon(limits)) * (1 + self%weight(queue(:count)) * maxval(shares))
            may_rank(:count) = flag(least(:count) <= limits(:count))
        end subroutine find_limits
    end subroutine screen_by_dots

    elemental real(sp) function as_square(key)
        integer(int32), intent(in) :: key

        as_square = transfer(key, as_square)
    end function as_square
end module integer_screening
