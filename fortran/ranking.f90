!> Finds the smallest few of many screened squares. See key_of in module screens.
module ranking
    use kinds, only: int32, lanes, sp
    use screens, only: key_of, no_key
    implicit none (type, external)
    private
    public :: rank_each_point, rank_each_lane, merge_ranks, apply_joining_factors

    !> Enough for a row's own centre, its second choice, and a bound on the rest.
    integer, parameter, public :: most_ranks = 3

contains

    !> For each point, the `depth` smallest keys among the centres in the lanes.
    !>
    !> Subtracting the last key found wraps it, and all below it, round to large numbers.
    !> gfortran vectorises the minimum only if it is kept from unrolling the lanes first.
    pure subroutine rank_each_point(count, squares, first_place, place_mask, depth, keys)
        integer, intent(in) :: count, first_place, depth
        real(sp), intent(in) :: squares(lanes, count)
        integer(int32), intent(in) :: place_mask
        integer(int32), intent(out) :: keys(most_ranks, count)

        integer(int32) :: least, floor
        integer :: rank, point, lane

        keys = no_key
        do rank = 1, depth
            do point = 1, count
                floor = -1
                if (rank > 1) floor = keys(max(rank - 1, 1), point)
                least = no_key
                !GCC$ unroll 1
                do lane = 1, lanes
                    least = min(least, iand(no_key, &
                        key_of(squares(lane, point), first_place + lane - 1, place_mask) &
                        + not(floor)))
                end do
                keys(rank, point) = least - not(floor)
            end do
        end do
    end subroutine rank_each_point

    !> For the row in each lane, takes the next centres into its smallest keys so far.
    pure subroutine rank_each_lane(count, squares, first_place, place_mask, first, second, third)
        integer, intent(in) :: count, first_place
        real(sp), intent(in) :: squares(lanes, count)
        integer(int32), intent(in) :: place_mask
        integer(int32), intent(inout) :: first(lanes), second(lanes), third(lanes)

        integer(int32) :: key
        integer :: point, lane

        do point = 1, count
            !$omp simd private(key)
            do lane = 1, lanes
                key = key_of(squares(lane, point), first_place + point - 1, place_mask)
                third(lane) = min(third(lane), max(second(lane), key))
                second(lane) = min(second(lane), max(first(lane), key))
                first(lane) = min(first(lane), key)
            end do
        end do
    end subroutine rank_each_lane

    !> Keeps the smallest three of two sorted triples.
    pure subroutine merge_ranks(first, second, third, new_first, new_second, new_third)
        integer(int32), intent(inout) :: first, second, third
        integer(int32), intent(in) :: new_first, new_second, new_third

        third = min(third, new_third, max(first, new_second), max(second, new_first))
        second = min(second, new_second, max(first, new_first))
        first = min(first, new_first)
    end subroutine merge_ranks

    !> Turns squared distances into costs of joining. One of the two arguments holds the rows'
    !> weights and the other the clusters' lightness.
    pure subroutine apply_joining_factors(count, squares, by_lane, by_point)
        integer, intent(in) :: count
        real(sp), intent(inout) :: squares(lanes, count)
        real(sp), intent(in) :: by_lane(lanes), by_point(count)

        integer :: point, lane

        do point = 1, count
            !$omp simd
            do lane = 1, lanes
                squares(lane, point) = squares(lane, point) / (1 + by_lane(lane) * by_point(point))
            end do
        end do
    end subroutine apply_joining_factors
end module ranking
