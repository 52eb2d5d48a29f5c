!> The squared distances that transform and nearest report, to the same bits in both.
!>
!> With enough columns and centres, the square is expanded into lengths and a dot product, which
!> halves the work. The few results that would cancel, or could upset a tie for nearest, are taken
!> again directly.
module expansions
    use arenas, only: arena, take
    use datasets, only: dataset, scale_of
    use distances, only: exact_squares, is_close_call, quick_dot, quick_square, quick_square_between
    use kinds, only: dp, int64, wp
    use screens, only: typical_point
    use tuning, only: chosen, expanded_centers, expanded_columns, expanded_terms, path_expand
    implicit none (type, external)
    private
    public :: lay_out_expansion, start_expansion, shift_row, expand, measure_listed

    !> A dot product is the sum, in order, of so many interleaved ones. That order suits vectors of
    !> columns as well as vectors of centres.
    integer, parameter, public :: strands = 4

    type, public :: expansion
        logical :: in_use
        integer :: columns  !< Padded to whole strands
        real(dp), pointer, contiguous :: origin(:) => null()
        real(dp), pointer, contiguous :: lengths(:) => null()  !< Squared, from there to each centre
    end type expansion

contains

    subroutine lay_out_expansion(self, memory, columns, centers, euclidean)
        type(expansion), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: columns, centers
        logical, intent(in) :: euclidean

        self%in_use = euclidean .and. columns >= strands .and. chosen(path_expand, &
            columns >= expanded_columns .and. centers >= expanded_centers &
            .and. columns * int(centers, int64) >= expanded_terms)
        self%columns = columns + modulo(-columns, strands)
        call take(memory, self%origin, [integer(int64) :: columns])
        call take(memory, self%lengths, [integer(int64) :: centers])
    end subroutine lay_out_expansion

    subroutine start_expansion(self, centers)
        type(expansion), intent(inout) :: self
        real(dp), intent(in), contiguous :: centers(:, :)

        integer :: center

        if (.not. self%in_use) return
        call typical_point(centers, self%origin)
        do center = 1, size(centers, 2)
            self%lengths(center) = quick_square_between(size(centers, 1), centers(:, center), &
                self%origin)
        end do
    end subroutine start_expansion

    pure subroutine shift_row(self, data, row, point)
        type(expansion), intent(in) :: self
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(out) :: point(self%columns)

        point(self%columns - [0, 1, 2]) = 0
        call shift(data%columns, data%x(:, row), scale_of(data, row), self%origin, point)
    end subroutine shift_row

    pure subroutine shift(columns, values, factor, origin, point)
        integer, intent(in) :: columns
        real(wp), intent(in) :: values(columns)
        real(dp), intent(in) :: factor, origin(columns)
        real(dp), intent(inout) :: point(columns)

        point = values * factor - origin
    end subroutine shift

    !> From one row to the listed centres, which must include the nearest.
    pure subroutine measure_listed(self, data, row, centers, listed, point, squares)
        type(expansion), intent(in) :: self
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(in), contiguous :: listed(:)
        real(dp), intent(out) :: point(self%columns)  !< Scratch
        real(dp), intent(out) :: squares(size(listed) + 3)  !< Three more, for scratch

        integer :: first, entry

        if (.not. self%in_use) then
            call exact_squares(data, row, centers, listed, squares)
            return
        end if
        call shift_row(self, data, row, point)
        do first = 1, size(listed), 4
            call four_dots(data%columns, point, self%origin, centers, &
                listed(min(first + [0, 1, 2, 3], size(listed))), squares(first:))
        end do
        do entry = 1, size(listed)
            squares(entry) = self%lengths(listed(entry)) - 2 * squares(entry)
        end do
        call expand(data, row, centers, listed, point, squares)
    end subroutine measure_listed

    !> Four at once, because one would wait on each addition.
    pure subroutine four_dots(length, row, origin, centers, listed, dots)
        integer, intent(in) :: length, listed(4)
        real(dp), intent(in) :: row(length), origin(length)
        real(dp), intent(in), contiguous :: centers(:, :)
        real(dp), intent(out) :: dots(4)

        real(dp) :: total(strands, 4)
        integer :: columns, column, point, lane

        columns = length / strands
        include "tile.inc"
        !GCC$ unroll 4
        do point = 1, 4
            dots(point) = 0
            !GCC$ unroll 4
            do lane = 1, strands
                dots(point) = dots(point) + (total(lane, point) + last_term(lane, point))
            end do
        end do
    contains
        pure real(dp) function term(lane, point, column)
            integer, intent(in) :: lane, point, column

            associate (at => (column - 1) * strands + lane)
                term = row(at) * (centers(at, listed(point)) - origin(at))
            end associate
        end function term

        pure real(dp) function last_term(lane, point)
            integer, intent(in) :: lane, point

            last_term = 0
            if (lane <= mod(length, strands)) last_term = term(lane, point, columns + 1)
        end function last_term
    end subroutine four_dots

    !> Completes a row's squares, which so far lack its own squared length.
    pure subroutine expand(data, row, centers, listed, point, squares)
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(in), contiguous :: listed(:)
        real(dp), intent(in), contiguous :: point(:)  !< The shifted row
        real(dp), intent(inout) :: squares(size(listed))

        !> A square of this share of the row's own has lost two digits to cancellation.
        real(dp), parameter :: cancelled = 1.0_dp / 64
        real(dp) :: length, least
        integer :: entry

        length = quick_dot(size(point), point, point)
        least = huge(least)
        do entry = 1, size(squares)
            squares(entry) = squares(entry) + length
            least = min(least, squares(entry))
        end do
        if (least <= cancelled * length) then
            least = huge(least)
            do entry = 1, size(squares)
                if (squares(entry) <= cancelled * length) then
                    squares(entry) = quick_square(data, row, centers(:, listed(entry)))
                end if
                least = min(least, squares(entry))
            end do
        end if
        if (count(is_close_call(least, squares)) == 1) return
        do entry = 1, size(squares)
            if (is_close_call(least, squares(entry))) then
                call exact_squares(data, row, centers, listed(entry:entry), squares(entry:entry))
            end if
        end do
    end subroutine expand
end module expansions
