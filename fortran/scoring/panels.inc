! Converts the centres for module products, in reals of kind `rp` and panels of `width` centres.
type(expansion), intent(inout) :: self
real(dp), intent(in), contiguous :: centers(:, :), origin(:)

real(rp), pointer, contiguous :: panels(:, :, :)
real(dp) :: length
integer :: place, columns

columns = size(centers, 1)
call c_f_pointer(self%panels, panels, [width, columns + 1, self%places / width])
do place = 1, self%places
    associate (lane => panels(mod(place - 1, width) + 1, :, (place - 1) / width + 1))
        length = huge(length)
        if (place <= size(centers, 2)) then
            length = quick_square_between(columns, centers(:, place), origin)
        end if
        if (length < safe_share * huge(lane)) then
            lane(:columns) = real(2 * (origin - centers(:, place)), rp)
            lane(columns + 1) = real(length, rp)
        else
            ! Padding is far from every row. A centre out of range seems to cancel, and is measured.
            lane(:columns) = 0
            lane(columns + 1) = merge(1, -1, place > size(centers, 2)) * huge(lane) / 2
        end if
    end associate
end do
