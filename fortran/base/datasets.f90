!> A read-only view of the caller's rows.
module datasets
    use kinds, only: dp, int64, wp
    use tuning, only: dense_run_spacing, most_prefetched_lines
    implicit none (type, external)
    private
    public :: view_of, weight_of, scale_of, prefetch_rows

    !> Row i is x(:, i) * scale_of(i). Cosine uses the scale to get unit rows without a copy.
    type, public :: dataset
        integer :: columns
        integer(int64) :: rows
        real(wp), pointer, contiguous :: x(:, :) => null()
        real(dp), pointer, contiguous :: weights(:) => null(), scales(:) => null()
        logical :: weighted = .false., spherical = .false.
    end type dataset

contains

    !> Empty or absent scales and weights stand for ones.
    function view_of(x, scales, weights) result(data)
        real(wp), intent(in), target, contiguous :: x(:, :)
        real(dp), intent(in), target, contiguous :: scales(:)
        real(dp), intent(in), target, contiguous, optional :: weights(:)
        type(dataset) :: data

        data%columns = size(x, 1)
        data%rows = size(x, 2, int64)
        data%x => x
        data%scales => scales
        data%spherical = size(scales, 1, int64) > 0
        if (present(weights)) then
            data%weights => weights
            data%weighted = size(weights, 1, int64) > 0
        end if
    end function view_of

    pure function weight_of(data, row) result(weight)
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp) :: weight

        weight = 1
        if (data%weighted) weight = data%weights(row)
    end function weight_of

    pure function scale_of(data, row) result(factor)
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp) :: factor

        factor = 1
        if (data%spherical) factor = data%scales(row)
    end function scale_of

    !> Starts scattered rows on their way from memory. Fortran has no prefetch instruction, but a
    !> loop that does nothing except load keeps many loads in flight at once.
    subroutine prefetch_rows(data, rows)
        type(dataset), intent(in) :: data
        integer(int64), intent(in), contiguous :: rows(:)

        if (size(rows) == 0) return
        if (rows(size(rows)) - rows(1) < dense_run_spacing * size(rows)) return
        call touch(data%columns, data%rows, data%x)
    contains
        subroutine touch(columns, length, x)
            integer, intent(in) :: columns
            integer(int64), intent(in) :: length
            real(wp), intent(in) :: x(columns, length)

            integer, parameter :: line = 512 / storage_size(x)
            real(wp), volatile :: sink
            integer :: column, entry

            do entry = 1, size(rows)
                do column = 1, min(columns + line - 1, most_prefetched_lines * line), line
                    sink = x(min(column, columns), rows(entry))
                end do
            end do
        end subroutine touch
    end subroutine prefetch_rows
end module datasets
