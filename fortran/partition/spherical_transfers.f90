!> What a transfer costs and saves if rows and centres are unit vectors: the "first variation" of
!> Dhillon, Guan and Kogan (2002).
!>
!> A cluster's squares add up to twice its weight less twice its mass, the length of its sum.
!> Joining never costs less, nor does leaving save more, than with a Euclidean cluster of that
!> weight. Every margin relies on this, so it is made to hold after rounding too.
module spherical_transfers
    use datasets, only: dataset, scale_of, weight_of
    use kinds, only: dp, int64
    use partitions, only: partition
    use sums, only: measure_rest
    implicit none (type, external)
    private
    public :: spherical_joining_factor, spherical_saving, is_spherical_gain

contains

    pure real(dp) function spherical_joining_factor(clusters, data, row, cluster, square) &
            result(factor)
        type(partition), intent(in) :: clusters
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: cluster
        real(dp), intent(in) :: square  !< From the row to the centre

        real(dp) :: old, new, joint  ! Shares of the two lengths, and the square of their resultant

        associate (mass => clusters%masses(cluster), weight => weight_of(data, row))
            old = mass / (mass + weight)
            new = weight / (mass + weight)
        end associate
        joint = 1 - old * new * square
        if (joint < 0.0625_dp) then  ! The row nearly cancels the sum, so few digits are left
            joint = sum((old * clusters%centers(:, cluster) &
                + new * (data%x(:, row) * scale_of(data, row)))**2)
        end if
        factor = 2 * old / (1 + max(sqrt(joint), abs(old - new)))
    end function spherical_joining_factor

    pure real(dp) function spherical_saving(clusters, data, row, square) result(saving)
        type(partition), intent(in) :: clusters
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(in) :: square  !< From the row to its own centre

        real(dp), parameter :: greatest_share_with_margin = 1 - 1.0e-6_dp
        real(dp) :: share, rest, to_rest

        associate (own => clusters%labels(row), weight => weight_of(data, row))
            share = weight / clusters%masses(own)
            if (share <= 0.5_dp) then
                saving = 2 * square / ((1 - share) + sqrt((1 - share)**2 + share * square))
                return
            end if
            ! The centre says too little about the other rows, so find the cost of rejoining them.
            call measure_rest(clusters%totals, own, data, row, rest, to_rest)
            saving = 2 * to_rest * (rest / (rest + weight + clusters%masses(own)))
        end associate
        if (share < greatest_share_with_margin) saving = min(saving, square / (1 - share))
    end function spherical_saving

    !> Whether a gain is more than comes of rounding directions, which sets parallel rows apart.
    pure logical function is_spherical_gain(columns, saving, cost)
        integer, intent(in) :: columns
        real(dp), intent(in) :: saving, cost

        is_spherical_gain = sqrt(saving) - sqrt(cost) > 16 * (columns + 4.0_dp) * epsilon(cost)
    end function is_spherical_gain
end module spherical_transfers
