!> Converts rows to the screen's units. Each comes with the absolute error of its distances.
module screened_rows
    use datasets, only: dataset, scale_of
    use error_bounds, only: absolute_error_of
    use kinds, only: dp, int64, lanes, sp, wp
    use screens, only: float_screen
    implicit none (type, external)
    private
    public :: convert_row, convert_panel

contains

    pure subroutine convert_row(screen, data, row, point, error)
        type(float_screen), intent(in) :: screen
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(sp), intent(out) :: point(data%columns), error

        call convert(data%columns, data%x(:, row), scale_of(data, row) * screen%scale, &
            screen%offset, point, error)
    end subroutine convert_row

    pure subroutine convert(columns, row, gain, offset, point, error)
        integer, intent(in) :: columns
        real(wp), intent(in) :: row(columns)
        real(dp), intent(in) :: gain, offset(columns)
        real(sp), intent(out) :: point(columns), error

        real(sp) :: widest
        integer :: column

        ! The largest value bounds the length, and unlike a sum it vectorises in any order.
        widest = 0
        do column = 1, columns
            point(column) = real(row(column) * gain - offset(column), sp)
            widest = max(widest, abs(point(column)))
        end do
        error = absolute_error_of(columns * widest**2)
    end subroutine convert

    !> Converts one row into each lane of a panel.
    pure subroutine convert_panel(screen, data, rows, panel, errors)
        type(float_screen), intent(in) :: screen
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: rows(lanes)
        real(sp), intent(out) :: panel(lanes, data%columns), errors(lanes)

        real(dp) :: gains(lanes)

        gains = screen%scale
        if (data%spherical) gains = gains * data%scales(rows)
        call gather(data%columns, data%rows, data%x, rows, gains, screen%offset, panel, errors)
    end subroutine convert_panel

    pure subroutine gather(columns, length, x, rows, gains, offset, panel, errors)
        integer, intent(in) :: columns
        integer(int64), intent(in) :: length, rows(lanes)
        real(wp), intent(in) :: x(0:columns * length - 1)
        real(dp), intent(in) :: gains(lanes), offset(0:columns - 1)
        real(sp), intent(out) :: panel(lanes, 0:columns - 1), errors(lanes)

        integer(int64) :: starts(lanes)
        real(wp) :: values(lanes)
        real(sp) :: square(lanes)
        integer :: column, lane

        starts = (rows - 1) * columns
        square = 0
        do column = 0, columns - 1
            ! On its own, since gfortran cannot vectorise a float32 gather by 64-bit index.
            !GCC$ unroll 16
            do lane = 1, lanes
                values(lane) = x(starts(lane) + column)
            end do
            !$omp simd
            do lane = 1, lanes
                panel(lane, column) = real(values(lane) * gains(lane) - offset(column), sp)
                square(lane) = square(lane) + panel(lane, column)**2
            end do
        end do
        errors = absolute_error_of(square)
    end subroutine gather
end module screened_rows
