!> Screens some of a batch's rows against one panel of centres, by integer dot products.
module integer_screening
    use batches, only: batch
    use datasets, only: dataset
    use error_bounds, only: absolute_error_of, far_away
    use finders, only: center_finder
    use flags, only: pack_flags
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

        integer(int32) :: flagged(lanes), coarse
        real(sp) :: limits(lanes), unused
        integer :: entry, lane, rank

        call bound_squares(finder%integers, place, self%digits, self%bytes, self%rounded, &
            count + modulo(-count, dot_points), queue, squares)
        ! A fit's margins need the runner-up too. With 8 bits that would cost more than it saves.
        rank = self%request%wanted
        if (finder%bounds%slots > 0 .and. finder%integers%bits == 16) rank = rank + 1
        do entry = 1, count
            associate (member => queue(entry), screen => finder%screen)
                limits = transfer(ior(min(self%key(member, rank), transfer(far_away**2, 0_int32)), &
                    screen%place_mask), 0.0_sp)
                if (self%request%by_joining) limits = limits * (1 + 4 * epsilon(limits)) * (1 &
                    + self%weight(member) * self%request%joining%shares(place:place + lanes - 1))
                call flag_coarse(finder%integers, place, self%rounded(member), squares(:, entry), &
                    limits, flagged)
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
    end subroutine screen_by_dots
end module integer_screening
