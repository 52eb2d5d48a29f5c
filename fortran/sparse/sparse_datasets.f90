!> A read-only view of rows in compressed sparse row form. Their columns are called terms.
!> In this folder rows, terms and clusters count from 0, as they do in the caller's arrays.
module sparse_datasets
    use kinds, only: dp, int64, wp
    implicit none (type, external)
    private
    public :: sparse_view, row_weight, row_scale, row_square, survey_row, transpose_row

    !> Row i has the entries from starts(i) to starts(i + 1) - 1, in rising order of term, each
    !> multiplied by row_scale(i).
    type, public :: sparse_dataset
        integer(int64) :: rows
        integer(int64), pointer, contiguous :: starts(:) => null()
        integer, pointer, contiguous :: terms(:) => null()
        real(wp), pointer, contiguous :: values(:) => null()
        real(dp), pointer, contiguous :: squares(:) => null()  !< Of each row, before scaling
        real(dp), pointer, contiguous :: scales(:) => null(), weights(:) => null()
        logical :: weighted = .false., spherical = .false.
    end type sparse_dataset

contains

    !> Empty scales and weights stand for ones.
    function sparse_view(starts, terms, values, squares, scales, weights) result(data)
        integer(int64), intent(in), target, contiguous :: starts(:)
        integer, intent(in), target, contiguous :: terms(:)
        real(wp), intent(in), target, contiguous :: values(:)
        real(dp), intent(in), target, contiguous :: squares(:), scales(:), weights(:)
        type(sparse_dataset) :: data

        data%rows = size(squares, kind=int64)
        data%starts(0:) => starts
        data%terms(0:) => terms
        data%values(0:) => values
        data%squares(0:) => squares
        data%scales(0:) => scales
        data%weights(0:) => weights
        data%spherical = size(scales, kind=int64) > 0
        data%weighted = size(weights, kind=int64) > 0
    end function sparse_view

    pure real(dp) function row_weight(data, row)
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row

        row_weight = 1
        if (data%weighted) row_weight = data%weights(row)
    end function row_weight

    pure real(dp) function row_scale(data, row)
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row

        row_scale = 1
        if (data%spherical) row_scale = data%scales(row)
    end function row_scale

    !> The squared length of a row, once scaled.
    pure real(dp) function row_square(data, row)
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row

        row_square = 1
        if (.not. data%spherical) row_square = data%squares(row)
    end function row_square

    !> Measures a row, and adds it to the number of rows that have each of its terms.
    pure subroutine survey_row(terms, values, square, counts)
        integer, intent(in), contiguous :: terms(:)
        real(wp), intent(in), contiguous :: values(:)
        real(dp), intent(out) :: square
        integer(int64), intent(inout), contiguous :: counts(0:)

        integer :: entry

        square = 0
        do entry = 1, size(terms)
            square = square + real(values(entry), dp)**2
            counts(terms(entry)) = counts(terms(entry)) + 1
        end do
    end subroutine survey_row

    !> Appends a row, scaled, to the list of each of its terms. `ends` says where each list ends.
    pure subroutine transpose_row(data, row, ends, rows, values)
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer(int64), intent(inout), contiguous :: ends(0:)
        integer, intent(inout), contiguous :: rows(0:)
        real(dp), intent(inout), contiguous :: values(0:)

        integer(int64) :: entry

        do entry = data%starts(row), data%starts(row + 1) - 1
            associate (next => ends(data%terms(entry)))
                rows(next) = int(row)
                values(next) = data%values(entry) * row_scale(data, row)
                next = next + 1
            end associate
        end do
    end subroutine transpose_row
end module sparse_datasets
