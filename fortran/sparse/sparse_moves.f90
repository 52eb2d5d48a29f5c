!> Where a sparse row should go, by Lloyd's rule or Hartigan's (1975). For unit rows, Hartigan's
!> is the first variation of Dhillon, Guan and Kogan (2002).
!>
!> Costs are squared distances, per unit of the row's weight.
module sparse_moves
    use kinds, only: dp, int64, sp
    use sparse_datasets, only: row_square, row_weight, sparse_dataset
    use sparse_distances, only: direct_square, expand_squares, expanded_square, expansion_error, &
        is_cancelled, screen_squares, screening_error
    use sparse_partitions, only: sparse_partition, unassigned
    use term_tables, only: cluster_multiple
    implicit none (type, external)
    private
    public :: find_target, is_real_move

    !> A move must gain this share of what it saves, as a dense transfer must.
    real(dp), parameter :: least_gain = 1.0e-12_dp

    !> What the costs of a move depend on, besides the clusters.
    type :: mover
        real(dp) :: weight  !< 0 under Lloyd's rule, since centres then stay where they are
        logical :: spherical
    end type mover

contains

    !> The other cluster that is cheapest to join, and that cost less what leaving would save.
    !> The margin is negative if the move may gain.
    pure subroutine find_target(clusters, data, row, own, transfers, dots, squares, costs, target, &
            margin)
        type(sparse_partition), intent(in) :: clusters
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: own
        logical, intent(in) :: transfers
        real(sp), intent(out) :: dots(clusters%sums%width)  !< Scratch, like the next two
        real(dp), intent(out) :: squares(0:clusters%sums%width - 1)
        real(dp), intent(out) :: costs(0:clusters%sums%width - 1), margin
        integer, intent(out) :: target

        type(mover) :: moving
        real(dp) :: saving, least_saving, most_cost

        moving = mover(merge(row_weight(data, row), 0.0_dp, transfers), data%spherical)
        call screen_squares(clusters, data, row, dots, squares)
        call take_cheapest(clusters, own, moving, squares, costs, target)
        saving = huge(saving)
        if (own /= unassigned) saving = saving_of(clusters, own, moving, upper_square(own))
        margin = costs(target) - saving
        if (margin >= 0) return

        if (is_cancelled(squares(target), row_square(data, row))) then
            if (own /= unassigned) then
                saving = saving_of(clusters, own, moving, direct_square(clusters, data, row, own))
            end if
            call expand_squares(clusters, data, row, expansion_error(data, row), squares)
            call take_cheapest(clusters, own, moving, squares, costs, target)
        else if (transfers) then
            ! Hartigan's rule may take any move that surely gains; Lloyd's needs the very best.
            least_saving = saving
            if (own /= unassigned) least_saving = saving_of(clusters, own, moving, squares(own))
            most_cost = cost_of(moving, clusters%masses(target), upper_square(target))
            if (most_cost < least_saving) return
        end if
        if (costs(target) < saving) call measure_rivals(clusters, data, row, moving, costs, target)
        margin = costs(target) - saving
    contains
        pure real(dp) function upper_square(cluster)
            integer, intent(in) :: cluster

            upper_square = squares(cluster) + screening_error(clusters, data, row, cluster)
        end function upper_square
    end subroutine find_target

    pure subroutine take_cheapest(clusters, own, moving, squares, costs, target)
        type(sparse_partition), intent(in) :: clusters
        integer, intent(in) :: own
        type(mover), intent(in) :: moving
        real(dp), intent(in) :: squares(0:clusters%sums%width - 1)
        real(dp), intent(out) :: costs(0:clusters%sums%width - 1)
        integer, intent(out) :: target

        call price_all(size(costs), moving, clusters%masses, squares, costs)
        costs(clusters%sums%clusters:) = huge(costs)
        if (own /= unassigned) costs(own) = huge(costs)
        target = place_of_least(size(costs), costs)
    end subroutine take_cheapest

    !> Costs are lower bounds. Measures each that could be the least, and takes that one.
    pure subroutine measure_rivals(clusters, data, row, moving, costs, target)
        type(sparse_partition), intent(in) :: clusters
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        type(mover), intent(in) :: moving
        real(dp), intent(inout) :: costs(0:clusters%sums%width - 1)
        integer, intent(inout) :: target

        integer :: cluster

        costs(target) = measured(target)
        do cluster = 0, clusters%sums%clusters - 1
            if (costs(cluster) >= costs(target)) cycle
            costs(cluster) = measured(cluster)
            if (costs(cluster) < costs(target)) target = cluster
        end do
    contains
        pure real(dp) function measured(rival)
            integer, intent(in) :: rival

            measured = cost_of(moving, clusters%masses(rival), &
                direct_square(clusters, data, row, rival))
        end function measured
    end subroutine measure_rivals

    !> Whether a move gains by more than rounding, as the clusters now stand. The inertia then truly
    !> falls with each one, so they must come to an end.
    pure logical function is_real_move(clusters, data, row, from, to, transfers)
        type(sparse_partition), intent(in) :: clusters
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: from, to
        logical, intent(in) :: transfers

        type(mover) :: moving
        real(dp) :: squares(2), errors(2)

        moving = mover(merge(row_weight(data, row), 0.0_dp, transfers), data%spherical)
        squares = [expanded_square(clusters, data, row, from), &
            expanded_square(clusters, data, row, to)]
        errors = expansion_error(data, row) &
            * (row_square(data, row) + [clusters%squares(from), clusters%squares(to)])
        is_real_move = gains(squares(1) - errors(1), squares(2) + errors(2))
        if (is_real_move .or. .not. gains(squares(1) + errors(1), squares(2) - errors(2))) return

        squares = [direct_square(clusters, data, row, from), direct_square(clusters, data, row, to)]
        errors = [rounding_in(clusters, from, squares(1)), rounding_in(clusters, to, squares(2))]
        is_real_move = gains(squares(1) - errors(1), squares(2) + errors(2))
    contains
        pure logical function gains(own_square, other_square)
            real(dp), intent(in) :: own_square, other_square

            gains = cost_of(moving, clusters%masses(to), other_square) &
                < saving_of(clusters, from, moving, own_square) * (1 - least_gain)
        end function gains
    end function is_real_move

    !> How far a direct square may be out, through the rounding of the centre and of its norm.
    pure real(dp) function rounding_in(clusters, cluster, square)
        type(sparse_partition), intent(in) :: clusters
        integer, intent(in) :: cluster
        real(dp), intent(in) :: square

        real(dp) :: shift

        shift = 2 * epsilon(shift) * (clusters%totals(cluster)%bulk * clusters%factors(cluster))
        rounding_in = shift * (2 * sqrt(square) + 1024 * shift)
    end function rounding_in

    !> One loop for each rule, so that each is vectorised.
    pure subroutine price_all(width, moving, masses, squares, costs)
        integer, intent(in) :: width
        type(mover), intent(in) :: moving
        real(dp), intent(in) :: masses(width), squares(width)
        real(dp), intent(out) :: costs(width)

        if (moving%weight == 0) then
            costs = squares
        else if (moving%spherical) then
            costs = spherical_cost(masses, moving%weight, squares)
        else
            costs = masses / (masses + moving%weight) * squares
        end if
    end subroutine price_all

    !> The rise in cost when a row joins a cluster.
    pure real(dp) function cost_of(moving, mass, square)
        type(mover), intent(in) :: moving
        real(dp), intent(in) :: mass, square

        real(dp) :: costs(1)

        call price_all(1, moving, [mass], [max(square, 0.0_dp)], costs)
        cost_of = costs(1)
    end function cost_of

    !> Twice |S| + w - |S + w x|, over w, in a form that does not cancel.
    elemental real(dp) function spherical_cost(mass, weight, square)
        real(dp), intent(in) :: mass, weight, square

        ! If the row nearly cancels the sum, rounding must not make the cost look lower.
        real(dp), parameter :: nearly_one = 1 - 8 * epsilon(1.0_dp)
        real(dp) :: reciprocal

        reciprocal = 1 / (mass + weight)
        associate (p => weight * reciprocal, q => mass * reciprocal)
            spherical_cost = 2 * q * square / (1 + sqrt(max(nearly_one - p * q * square, 0.0_dp)))
        end associate
    end function spherical_cost

    !> The fall in cost when a row leaves its cluster. Under Hartigan's rule a lone row stays.
    pure real(dp) function saving_of(clusters, cluster, moving, own_square) result(saving)
        type(sparse_partition), intent(in) :: clusters
        integer, intent(in) :: cluster
        type(mover), intent(in) :: moving
        real(dp), intent(in) :: own_square

        real(dp) :: square, rest, p, q, lead, root

        square = max(own_square, 0.0_dp)
        saving = square
        if (moving%weight == 0) return
        associate (total => clusters%totals(cluster), mass => clusters%masses(cluster))
            rest = (total%weight - moving%weight) + total%weight_low
            saving = 0
            if (total%members == 1 .or. rest <= epsilon(rest) * total%weight) return
            if (.not. moving%spherical) then
                saving = square * (total%weight / rest)
                return
            end if
            ! Twice |S - w x| - (|S| - w), over w. The lead is rounded up, which understates that.
            p = moving%weight / (mass + moving%weight)
            q = mass / (mass + moving%weight)
            lead = (q - p) + 4 * epsilon(lead)
            root = sqrt(lead**2 + p * q * square)
            if (lead > 0) then
                saving = 2 * q * square / (root + lead)
            else
                saving = 2 * (root - lead) / p
            end if
        end associate
    end function saving_of

    !> The first on a tie. gfortran vectorises neither minloc nor minval.
    pure integer function place_of_least(width, costs) result(place)
        integer, intent(in) :: width
        real(dp), intent(in) :: costs(0:width - 1)

        real(dp) :: least
        integer :: j

        least = huge(least)
        !$omp simd reduction(min:least)
        do j = 0, cluster_multiple * (width / cluster_multiple) - 1
            least = min(least, costs(j))
        end do
        place = width - 1
        do j = 0, width - 1
            place = min(place, merge(j, width, costs(j) == least))
        end do
    end function place_of_least
end module sparse_moves
