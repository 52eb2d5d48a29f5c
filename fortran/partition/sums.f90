!> Each cluster's weighted sum of rows, kept as an unevaluated sum of two float64 numbers.
!>
!> With twice the digits, rows can come and go for ever without drift, a mean is rounded once
!> however many rows it has, and equal rows have themselves as their mean.
module sums
    use arenas, only: arena, take
    use datasets, only: dataset, scale_of, weight_of
    use distances, only: parts
    use kinds, only: dp, int64, wp
    implicit none (type, external)
    private
    public :: add_exactly, product_error, remainder_of
    public :: lay_out_sums, add_rows, take_mean, take_plain_mean, members_in
    public :: is_as_if_fresh, normalize, unrounded_square, sum_cluster_afresh, weight_without
    public :: measure_rest

    integer, parameter :: high = 1, low = 2
    !> Beyond this share of a sum, a low part's own rounding could reach the mean's last digits.
    real(dp), parameter :: largest_low_part = 1.0e-4_dp
    real(dp), parameter :: shortest_mean = 1.0e-100_dp  !< That has a direction

    type, public :: cluster_sums
        integer :: columns
        !> By column, part and cluster. Two more columns hold the weight and the number of rows
        !> that have any, so that threads on different clusters write to different memory.
        !> That number's low part records the largest low part so far, whose errors stay in a sum.
        real(dp), pointer, contiguous :: totals(:, :, :) => null()
    end type cluster_sums

contains

    subroutine lay_out_sums(self, memory, columns, clusters)
        type(cluster_sums), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: columns, clusters

        self%columns = columns
        call take(memory, self%totals, [integer(int64) :: columns + 2, 2, clusters])
    end subroutine lay_out_sums

    !> Rows of positive weight in a cluster.
    pure function members_in(self, cluster) result(members)
        type(cluster_sums), intent(in) :: self
        integer, intent(in) :: cluster
        integer(int64) :: members

        members = int(self%totals(self%columns + 2, high, cluster), int64)
    end function members_in

    pure function weight_without(self, cluster, row_weight) result(weight)
        type(cluster_sums), intent(in) :: self
        integer, intent(in) :: cluster
        real(dp), intent(in) :: row_weight
        real(dp) :: weight

        weight = (self%totals(self%columns + 1, high, cluster) - row_weight) &
            + self%totals(self%columns + 1, low, cluster)
    end function weight_without

    !> For a sum that rows far larger or heavier than the rest have passed through.
    subroutine sum_cluster_afresh(self, data, labels, cluster)
        type(cluster_sums), intent(inout) :: self
        type(dataset), intent(in) :: data
        integer, intent(in) :: labels(data%rows), cluster

        integer(int64) :: row

        self%totals(:, :, cluster) = 0
        do row = 1, data%rows
            if (labels(row) == cluster) call add_rows(self, data, 1, [row], [cluster], [1])
        end do
    end subroutine sum_cluster_afresh

    !> Whether the rows that have come and gone have left no trace that a mean could show. A column
    !> of zeros, above all, must not keep their rounding errors.
    pure logical function is_as_if_fresh(self)
        type(cluster_sums), intent(in) :: self

        !> An error is 2**-53 of the largest low part; this leaves room for a great many.
        real(dp), parameter :: negligible = 2.0_dp**(-24)
        integer :: cluster

        is_as_if_fresh = .true.
        do cluster = lbound(self%totals, 3), ubound(self%totals, 3)
            associate (total => self%totals(:, :, cluster))
                if (any(total(self%columns + 2, low) &
                    > negligible * abs(total(:self%columns + 1, high)))) is_as_if_fresh = .false.
            end associate
        end do
    end function is_as_if_fresh

    !> Adds each row in turn to a cluster (direction 1) or takes it out (direction -1).
    subroutine add_rows(self, data, count, rows, clusters, directions, part, parts)
        type(cluster_sums), intent(inout) :: self
        type(dataset), intent(in) :: data
        integer, intent(in) :: count, clusters(count), directions(count)
        integer(int64), intent(in) :: rows(count)
        integer, intent(in), optional :: part, parts  !< Of the columns; the last has the weight too

        integer :: before, after

        before = 0
        after = self%columns
        if (present(part)) then
            before = self%columns / 8 * (part - 1) / parts * 8
            if (part < parts) after = self%columns / 8 * part / parts * 8
        end if
        call accumulate(data%columns, data%x, lbound(self%totals, 3), ubound(self%totals, 3), &
            self%totals)
    contains
        subroutine accumulate(columns, x, first, last, totals)
            integer, intent(in) :: columns, first, last
            real(wp), intent(in) :: x(columns, data%rows)
            real(dp), intent(inout) :: totals(columns + 2, 2, first:last)

            real(dp) :: weight, factor
            integer :: entry, done, column

            do entry = 1, count
                weight = directions(entry) * weight_of(data, rows(entry))
                factor = scale_of(data, rows(entry))
                if (weight == 0) cycle
                associate (row => rows(entry), cluster => clusters(entry))
                    ! Whole vectors and then single columns: gfortran's own way costs more to set
                    ! up than a short row takes.
                    do done = before, after - 8, 8
                        !$omp simd
                        do column = done + 1, done + 8
                            call add_product(totals(column, high, cluster), &
                                totals(column, low, cluster), weight, x(column, row) * factor)
                        end do
                    end do
                    if (after < columns) cycle
                    do column = columns - mod(columns, 8) + 1, columns
                        call add_product(totals(column, high, cluster), &
                            totals(column, low, cluster), weight, x(column, row) * factor)
                    end do
                    call add_exactly(totals(columns + 1, high, cluster), &
                        totals(columns + 1, low, cluster), weight)
                    totals(columns + 2, high, cluster) = totals(columns + 2, high, cluster) &
                        + directions(entry)
                end associate
            end do
        end subroutine accumulate

        elemental subroutine add_product(total, error, weight, value)
            real(dp), intent(inout) :: total, error
            real(dp), intent(in) :: weight, value

            call add_exactly(total, error, weight * value)
            if (data%weighted) error = error + product_error(weight, value)
        end subroutine add_product
    end subroutine add_rows

    !> A cluster's mean or its direction, how far rounding has moved that, and its weight.
    subroutine take_mean(self, cluster, spherical, mean, rounding, weight, reliable, length)
        type(cluster_sums), intent(inout) :: self
        integer, intent(in) :: cluster
        logical, intent(in) :: spherical
        real(dp), intent(inout) :: mean(self%columns)  !< Stays, if unit rows cancel
        real(dp), intent(out) :: rounding, weight
        logical, intent(out) :: reliable  !< False once huge rows have come and gone
        real(dp), intent(out), optional :: length  !< Of the mean of unit rows; otherwise 1

        if (present(length)) length = merge(shortest_mean, 1.0_dp, spherical)
        call divide(self%columns, self%totals(:, :, cluster))
    contains
        subroutine divide(columns, total)
            integer, intent(in) :: columns
            real(dp), intent(inout) :: total(columns + 2, 2)

            real(dp) :: weight_low, quotient, noise, magnitude
            integer :: column

            call total_weight(total(columns + 1, :), weight, weight_low)
            noise = total(columns + 2, low)
            magnitude = 0
            do column = 1, columns
                noise = max(noise, abs(total(column, low)))
                magnitude = max(magnitude, abs(total(column, high) + total(column, low)))
            end do
            total(columns + 2, low) = noise
            magnitude = magnitude / weight
            rounding = 2 * epsilon(weight) * sqrt(real(columns, dp)) * magnitude
            reliable = noise <= largest_low_part * magnitude * weight &
                .and. abs(total(columns + 1, low)) <= largest_low_part * weight
            if (spherical .and. magnitude < shortest_mean) return
            do column = 1, columns
                quotient = (total(column, high) + total(column, low)) / weight
                mean(column) = quotient + remainder_of(total(column, high), total(column, low), &
                    quotient, weight, weight_low)
            end do
            if (spherical) call normalize(mean, length)
        end subroutine divide
    end subroutine take_mean

    pure subroutine total_weight(total, weight, weight_low)
        real(dp), intent(in) :: total(:)
        real(dp), intent(out) :: weight, weight_low

        weight = total(high)
        weight_low = 0
        call add_exactly(weight, weight_low, total(low))
    end subroutine total_weight

    !> What a rounded quotient of two double-double numbers lacks.
    elemental real(dp) function remainder_of(sum_high, sum_low, quotient, weight, weight_low)
        real(dp), intent(in) :: sum_high, sum_low, quotient, weight, weight_low

        remainder_of = ((sum_high - quotient * weight) + sum_low - product_error(quotient, weight) &
            - quotient * weight_low) / weight
    end function remainder_of

    !> From a row to a cluster's mean as it would be without rounding.
    pure real(dp) function unrounded_square(self, cluster, row) result(total)
        type(cluster_sums), intent(in) :: self
        integer, intent(in) :: cluster
        real(wp), intent(in) :: row(self%columns)

        real(dp) :: partial(parts), weight, weight_low
        integer :: length, done, part

        length = self%columns
        call total_weight(self%totals(length + 1, :, cluster), weight, weight_low)
        include "parts.inc"
    contains
        pure real(dp) function term(column)
            integer, intent(in) :: column

            real(dp) :: quotient, remainder, mean

            associate (total => self%totals(column, :, cluster))
                quotient = (total(high) + total(low)) / weight
                remainder = remainder_of(total(high), total(low), quotient, weight, weight_low)
            end associate
            mean = quotient + remainder
            term = ((row(column) - mean) - (remainder - (mean - quotient)))**2
        end function term
    end function unrounded_square

    !> The length of the sum of a unit row's fellows, and the square from the row to its direction.
    pure subroutine measure_rest(self, cluster, data, row, length, square)
        type(cluster_sums), intent(in) :: self
        integer, intent(in) :: cluster
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(out) :: length, square

        real(dp) :: weight, rest

        weight = weight_of(data, row)
        rest = weight_without(self, cluster, weight)
        associate (total => self%totals(:self%columns, :, cluster), x => data%x(:, row), &
                factor => scale_of(data, row))
            length = sqrt(sum(mean_without(total(:, high), total(:, low), x * factor)**2))
            square = sum((x * factor - mean_without(total(:, high), total(:, low), x * factor) &
                / max(length, shortest_mean))**2)
        end associate
        length = length * rest
    contains
        elemental real(dp) function mean_without(sum_high, sum_low, value)
            real(dp), intent(in) :: sum_high, sum_low, value

            mean_without = ((sum_high - weight * value) &
                + (sum_low - product_error(weight, value))) / rest
        end function mean_without
    end subroutine measure_rest

    !> Scales the mean of unit rows to unit length, unless it has that within rounding: the mean of
    !> equal rows must stay on them.
    pure subroutine normalize(mean, old_length)
        real(dp), intent(inout), contiguous :: mean(:)
        real(dp), intent(out), optional :: old_length

        real(dp) :: length

        length = sqrt(sum(mean**2))
        if (present(old_length)) old_length = length
        if (abs(length - 1) > (size(mean) + 4) * epsilon(length)) mean = mean / length
    end subroutine normalize

    !> The mean as AS 136 rounds it: after one pass, the high part is the plain sum in row order.
    subroutine take_plain_mean(self, cluster, mean, weight)
        type(cluster_sums), intent(in) :: self
        integer, intent(in) :: cluster
        real(dp), intent(out) :: mean(self%columns), weight

        weight = self%totals(self%columns + 1, high, cluster)
        mean = self%totals(:self%columns, high, cluster) / weight
    end subroutine take_plain_mean

    !> Knuth's two-sum: adds a term, and keeps the rounding error of doing so.
    elemental subroutine add_exactly(total, error, term)
        real(dp), intent(inout) :: total, error
        real(dp), intent(in) :: term

        real(dp) :: rounded, absorbed

        rounded = total + term
        absorbed = rounded - total
        error = error + ((total - (rounded - absorbed)) + (term - absorbed))
        total = rounded
    end subroutine add_exactly

    !> Dekker's two-product: the exact a * b less the rounded one, without fused multiply-add.
    elemental function product_error(a, b) result(error)
        real(dp), intent(in) :: a, b
        real(dp) :: error

        real(dp), parameter :: splitter = 2.0_dp**27 + 1
        real(dp) :: a_high, b_high

        a_high = splitter * a - (splitter * a - a)
        b_high = splitter * b - (splitter * b - b)
        error = (((a_high * b_high - a * b) + a_high * (b - b_high)) + (a - a_high) * b_high) &
            + (a - a_high) * (b - b_high)
    end function product_error
end module sums
