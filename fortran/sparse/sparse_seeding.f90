!> Scores candidates for greedy k-means++. Each meets the rows through an index from terms to rows.
module sparse_seeding
    use kinds, only: dp, int64
    use loops, only: loop, loop_chunk
    use sparse_datasets, only: row_scale, row_square, row_weight, sparse_dataset
    implicit none (type, external)
    private

    !> An expanded square under this share of the row's own has too few digits to draw by.
    real(dp), parameter :: least_share = 1.0e-9_dp

    type, extends(loop), public :: seed_trials
        type(sparse_dataset) :: data
        integer(int64), pointer, contiguous :: term_starts(:) => null(), candidates(:) => null()
        integer, pointer, contiguous :: term_rows(:) => null()
        real(dp), pointer, contiguous :: term_values(:) => null(), costs(:) => null()
        real(dp) :: rounding  !< A square no larger counts as 0
        !> For each candidate, the rows' costs were it a seed, and their weighted total.
        real(dp), pointer, contiguous :: lowered(:, :) => null(), totals(:) => null()
    contains
        procedure :: body => try_candidates
    end type seed_trials

contains

    subroutine try_candidates(self, chunk)
        class(seed_trials), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        integer(int64) :: trial

        do trial = chunk%first, chunk%last
            call dot_with_rows(self%data, self%candidates(trial), self%term_starts, &
                self%term_rows, self%term_values, self%lowered(:, trial))
            call lower_costs(self%data, self%candidates(trial), self%rounding, self%costs, &
                self%lowered(:, trial), self%totals(trial))
        end do
    end subroutine try_candidates

    pure subroutine dot_with_rows(data, seed, starts, rows, values, dots)
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: seed
        integer(int64), intent(in), contiguous :: starts(0:)
        integer, intent(in), contiguous :: rows(0:)
        real(dp), intent(in), contiguous :: values(0:)
        real(dp), intent(out) :: dots(0:data%rows - 1)

        integer(int64) :: entry, other
        real(dp) :: x

        dots = 0
        do entry = data%starts(seed), data%starts(seed + 1) - 1
            x = data%values(entry) * row_scale(data, seed)
            do other = starts(data%terms(entry)), starts(data%terms(entry) + 1) - 1
                dots(rows(other)) = dots(rows(other)) + x * values(other)
            end do
        end do
    end subroutine dot_with_rows

    !> `lowered` comes in as the dot products with the seed.
    pure subroutine lower_costs(data, seed, rounding, costs, lowered, total)
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: seed
        real(dp), intent(in) :: rounding, costs(0:data%rows - 1)
        real(dp), intent(inout) :: lowered(0:data%rows - 1)
        real(dp), intent(out) :: total

        integer(int64) :: row
        real(dp) :: square, own, sum

        own = row_square(data, seed)
        sum = 0
        do row = 0, data%rows - 1
            square = (own + row_square(data, row)) - 2 * lowered(row)
            if (square <= least_share * own) then
                square = square_between(data, seed, row)
                if (square <= rounding) square = 0
            end if
            lowered(row) = min(square, costs(row))
            sum = sum + row_weight(data, row) * lowered(row)
        end do
        total = sum
    end subroutine lower_costs

    !> By merging the terms of two rows.
    pure real(dp) function square_between(data, one, other) result(square)
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: one, other

        integer(int64) :: entries(2), ends(2)
        integer :: terms(2), side
        real(dp) :: values(2), scales(2)

        entries = [data%starts(one), data%starts(other)]
        ends = [data%starts(one + 1), data%starts(other + 1)]
        scales = [row_scale(data, one), row_scale(data, other)]
        square = 0
        do while (any(entries < ends))
            terms = huge(terms)
            values = 0
            do side = 1, 2
                if (entries(side) < ends(side)) terms(side) = data%terms(entries(side))
            end do
            do side = 1, 2
                if (terms(side) > terms(3 - side)) cycle
                values(side) = data%values(entries(side)) * scales(side)
                entries(side) = entries(side) + 1
            end do
            square = square + (values(1) - values(2))**2
        end do
    end function square_between
end module sparse_seeding
