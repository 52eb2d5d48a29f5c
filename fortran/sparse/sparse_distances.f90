!> Squared distances from a sparse row to centres.
!>
!> The expanded square, |x|**2 - 2 x.c + |c|**2, needs only the row's terms, but loses its digits if
!> it is far below |x|**2. Such a square is *cancelled*, and is measured directly.
module sparse_distances
    use kinds, only: dp, int64, sp
    use sparse_datasets, only: row_scale, row_square, sparse_dataset
    use sparse_partitions, only: renormalize, sparse_partition
    use sums, only: add_exactly
    use term_tables, only: dot_with_all, screen_all, value_at
    implicit none (type, external)
    private
    public :: screen_squares, screening_error
    public :: expand_squares, expanded_square, expansion_error, is_cancelled, direct_square

    !> What underflow may take from a screened dot product.
    real(dp), parameter :: least_dot = 1.0e-30_dp

contains

    elemental logical function is_cancelled(square, row_square)
        real(dp), intent(in) :: square, row_square

        is_cancelled = 64 * square < row_square
    end function is_cancelled

    !> The most that an expanded square can be out, as a share of |x|**2 + |c|**2.
    pure real(dp) function expansion_error(data, row)
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row

        expansion_error = 2 * real(data%starts(row + 1) - data%starts(row) + 8, dp) &
            * epsilon(1.0_dp)
    end function expansion_error

    !> To every centre, less `error` times |x|**2 + |c|**2.
    pure subroutine expand_squares(clusters, data, row, error, squares)
        type(sparse_partition), intent(in) :: clusters
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(in) :: error
        real(dp), intent(out) :: squares(clusters%sums%width)

        real(dp) :: size

        size = size_of(data, row)
        call dot_with_all(clusters%sums, data, row, row_scale(data, row) / size, squares)
        call expand(clusters%sums%width, row_square(data, row), 2 * size, 1 - error, &
            clusters%factors, clusters%squares, squares)
    end subroutine expand_squares

    pure subroutine expand(width, own, twice, kept, factors, center_squares, squares)
        integer, intent(in) :: width
        real(dp), intent(in) :: own, twice, kept, factors(width), center_squares(width)
        real(dp), intent(inout) :: squares(width)

        squares = max((own + center_squares) * kept - squares * factors * twice, 0.0_dp)
    end subroutine expand

    !> A lower bound on the square to every centre.
    pure subroutine screen_squares(clusters, data, row, dots, squares)
        type(sparse_partition), intent(in) :: clusters
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(sp), intent(out) :: dots(clusters%sums%width)  !< Scratch
        real(dp), intent(out) :: squares(clusters%sums%width)

        real(dp) :: size

        size = size_of(data, row)
        call screen_all(clusters%sums, data, row, row_scale(data, row) / size, dots)
        squares = (dots + least_dot) * clusters%sums%screen_unit
        call expand(clusters%sums%width, row_square(data, row), 2 * size, &
            1 - screen_share(data, row), clusters%factors, clusters%squares, squares)
    end subroutine screen_squares

    !> How far below the truth one of those may be.
    pure real(dp) function screening_error(clusters, data, row, cluster)
        type(sparse_partition), intent(in) :: clusters
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: cluster

        associate (both => row_square(data, row) + clusters%squares(cluster))
            screening_error = min(2 * both, 2 * screen_share(data, row) * both + least_dot &
                * clusters%sums%screen_unit * clusters%factors(cluster) * (4 * size_of(data, row)))
        end associate
    end function screening_error

    !> As expansion_error, for float32. Each product is rounded thrice and then at each addition.
    pure real(dp) function screen_share(data, row)
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row

        screen_share = real(data%starts(row + 1) - data%starts(row) + 8, dp) * epsilon(1.0_sp)
    end function screen_share

    pure real(dp) function expanded_square(clusters, data, row, cluster) result(square)
        type(sparse_partition), intent(in) :: clusters
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: cluster

        integer(int64) :: entry
        real(dp) :: dot, size, multiple

        size = size_of(data, row)
        multiple = row_scale(data, row) / size
        dot = 0
        do entry = data%starts(row), data%starts(row + 1) - 1
            dot = dot + (data%values(entry) * multiple) &
                * value_at(clusters%sums, data%terms(entry), cluster)
        end do
        square = (row_square(data, row) + clusters%squares(cluster)) &
            - dot * clusters%factors(cluster) * (2 * size)
    end function expanded_square

    !> A power of two near a row's length. Dividing by it keeps products with sums in range.
    pure real(dp) function size_of(data, row)
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row

        integer(int64), parameter :: exponent_bits = maskl(12, int64)

        size_of = sqrt(max(row_square(data, row), tiny(size_of)))
        size_of = transfer(iand(transfer(size_of, row), exponent_bits), size_of)
    end function size_of

    !> Differences in the row's terms, plus the squares of the centre's other terms. The latter are
    !> all its squares less those in the row's terms, which double-double subtracts without loss.
    pure real(dp) function direct_square(clusters, data, row, cluster) result(square)
        type(sparse_partition), intent(in) :: clusters
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: cluster

        integer(int64) :: entry
        real(dp) :: value, covered, covered_low

        associate (total => clusters%totals(cluster), factor => clusters%factors(cluster))
            square = row_square(data, row) + clusters%squares(cluster)
            if (factor == 0) return
            square = 0
            covered = 0
            covered_low = 0
            do entry = data%starts(row), data%starts(row + 1) - 1
                value = value_at(clusters%sums, data%terms(entry), cluster)
                square = square + (data%values(entry) * row_scale(data, row) - value * factor)**2
                call add_exactly(covered, covered_low, (value * total%unit)**2)
            end do
            call renormalize(covered, covered_low)
            square = square + max((total%norm - covered) + (total%norm_low - covered_low), 0.0_dp) &
                * (factor / total%unit)**2
        end associate
    end function direct_square
end module sparse_distances
