!> Finds the smallest few of many screened squares.
!>
!> A key is a square's bits with its centre's place, from 0, in the lowest ones. Keys order as the
!> squares do, and integer min and max vectorise where a search for a location does not.
module ranking
    use kinds, only: int32, lanes, sp, tile_points
    use tiles, only: square_tiles, whole_tiles
    implicit none (type, external)
    private
    public :: rank_each_point, rank_each_lane, rank_deeply, merge_ranks, insert_keys
    public :: apply_joining_factors

    !> Enough for a row's own centre, its second choice, and a bound on the rest.
    integer, parameter, public :: most_ranks = 3
    integer, parameter, public :: most_points = 256
    integer(int32), parameter, public :: no_key = huge(0_int32)

contains

    elemental function key_of(square, place, place_mask) result(key)
        real(sp), intent(in) :: square
        integer, intent(in) :: place
        integer(int32), intent(in) :: place_mask
        integer(int32) :: key

        key = ior(iand(transfer(square, key), no_key - place_mask), place)
    end function key_of

    !> For each point, the `depth` smallest keys among the centres in the lanes.
    !>
    !> Subtracting the last key found wraps it, and all below it, round to large numbers.
    !> gfortran vectorises the minimum only if it is kept from unrolling the lanes first.
    pure subroutine rank_each_point(count, squares, first_place, place_mask, depth, keys)
        integer, intent(in) :: count, first_place, depth
        real(sp), intent(in) :: squares(lanes, count)
        integer(int32), intent(in) :: place_mask
        integer(int32), intent(out), contiguous :: keys(:, :)  !< By point and rank

        integer(int32) :: least, floor(most_points)
        integer :: rank, point, lane

        floor(:count) = -1
        do rank = 1, depth
            do point = 1, count
                least = no_key
                !GCC$ unroll 1
                do lane = 1, lanes
                    least = min(least, iand(no_key, not(floor(point)) &
                        + key_of(squares(lane, point), first_place + lane - 1, place_mask)))
                end do
                floor(point) = least - not(floor(point))
            end do
            keys(:count, rank) = floor(:count)
        end do
        keys(:count, depth + 1:) = no_key
    end subroutine rank_each_point

    !> For the short row in each lane, the two or three smallest keys among some centres. With so
    !> few columns, storing the squares as module tiles does would cost more than taking them.
    pure subroutine rank_each_lane(columns, panel, count, points, first_place, place_mask, depth, &
            keys, weights, shares)
        integer, intent(in) :: columns, first_place, depth
        integer, intent(in) :: count  !< A multiple of tile_points
        real(sp), intent(in) :: panel(lanes, columns), points(columns, count)
        integer(int32), intent(in) :: place_mask
        integer(int32), intent(out) :: keys(lanes, most_ranks)
        real(sp), intent(in), optional :: weights(lanes), shares(count)  !< To rank by joining

        integer(int32) :: first(lanes), second(lanes), third(lanes), key
        real(sp) :: total(lanes, tile_points)
        integer :: done, point, column, lane

        first = no_key
        second = no_key
        third = no_key
        do done = 0, count - 1, tile_points
            include "tile.inc"
            !GCC$ unroll 8
            do point = 1, tile_points
                !$omp simd private(key)
                do lane = 1, lanes
                    if (present(weights)) then
                        total(lane, point) = total(lane, point) &
                            / (1 + weights(lane) * shares(done + point))
                    end if
                    key = key_of(total(lane, point), first_place + done + point - 1, place_mask)
                    if (depth > 2) third(lane) = min(third(lane), max(second(lane), key))
                    second(lane) = min(second(lane), max(first(lane), key))
                    first(lane) = min(first(lane), key)
                end do
            end do
        end do
        keys(:, 1) = first
        keys(:, 2) = second
        keys(:, 3) = third
    contains
        pure real(sp) function term(lane, point, column)
            integer, intent(in) :: lane, point, column

            term = (panel(lane, column) - points(column, done + point))**2
        end function term
    end subroutine rank_each_lane

    !> For the row in each lane, any number of the smallest keys among all centres.
    pure subroutine rank_deeply(columns, panel, count, points, place_mask, depth, keys)
        integer, intent(in) :: columns, count, depth
        real(sp), intent(in) :: panel(lanes, columns)
        real(sp), intent(in), contiguous :: points(:, :)
        integer(int32), intent(in) :: place_mask
        integer(int32), intent(out) :: keys(lanes, depth)

        integer :: done
        integer, parameter :: stride = 64, in_order(stride) = [(done, done=1, stride)]
        real(sp) :: squares(lanes, stride)

        keys = no_key
        do done = 0, count - 1, stride
            call square_tiles(columns, panel, points(:, done + 1:), &
                whole_tiles(min(stride, count - done)), in_order, squares)
            call insert_in_lanes(min(stride, count - done), squares, done, place_mask, depth, keys)
        end do
    end subroutine rank_deeply

    !> For the row in each lane, takes the next centres into its sorted keys of any depth.
    pure subroutine insert_in_lanes(count, squares, first_place, place_mask, depth, keys)
        integer, intent(in) :: count, first_place, depth
        real(sp), intent(in) :: squares(lanes, count)
        integer(int32), intent(in) :: place_mask
        integer(int32), intent(inout) :: keys(lanes, depth)

        integer(int32) :: carried(lanes), smaller, signs
        integer :: point, rank, lane

        do point = 1, count
            signs = 0
            !GCC$ unroll 1
            do lane = 1, lanes
                carried(lane) = key_of(squares(lane, point), first_place + point - 1, place_mask)
                signs = ior(signs, carried(lane) - keys(lane, depth))
            end do
            if (signs >= 0) cycle
            do rank = 1, depth
                !$omp simd private(smaller)
                do lane = 1, lanes
                    smaller = min(keys(lane, rank), carried(lane))
                    carried(lane) = max(keys(lane, rank), carried(lane))
                    keys(lane, rank) = smaller
                end do
            end do
        end do
    end subroutine insert_in_lanes

    !> Takes each queued row's new keys into its smallest so far; both are sorted triples.
    pure subroutine merge_ranks(count, queue, new, keys)
        integer, intent(in) :: count, queue(count)
        integer(int32), intent(in), contiguous :: new(:, :)
        integer(int32), intent(inout), contiguous :: keys(:, :)

        integer(int32) :: first, second
        integer :: entry

        do entry = 1, count
            associate (row => queue(entry))
                first = keys(row, 1)
                second = keys(row, 2)
                keys(row, 1) = min(first, new(entry, 1))
                keys(row, 2) = min(second, new(entry, 2), max(first, new(entry, 1)))
                keys(row, 3) = min(keys(row, 3), new(entry, 3), max(first, new(entry, 2)), &
                    max(second, new(entry, 1)))
            end associate
        end do
    end subroutine merge_ranks

    !> Takes a panel's keys into each queued row's smallest so far, to any depth. With many panels
    !> that is seldom needed, so a branch beats ranking them all.
    pure subroutine insert_keys(count, queue, squares, first_place, place_mask, depth, least, keys)
        integer, intent(in) :: count, queue(count), first_place, depth
        real(sp), intent(in) :: squares(lanes, count)
        integer(int32), intent(in) :: place_mask, least(count)  !< Each row's in this panel
        integer(int32), intent(inout) :: keys(most_points, depth)

        integer(int32) :: key, next, carried
        integer :: entry, rank, lane

        do entry = 1, count
            key = least(entry)
            associate (row => queue(entry))
                do while (key < keys(row, depth))
                    carried = key
                    !GCC$ novector
                    do rank = 1, depth
                        next = max(carried, keys(row, rank))
                        keys(row, rank) = min(carried, keys(row, rank))
                        carried = next
                    end do
                    next = no_key
                    !GCC$ unroll 1
                    do lane = 1, lanes  ! As in rank_each_point
                        next = min(next, iand(no_key, not(key) &
                            + key_of(squares(lane, entry), first_place + lane - 1, place_mask)))
                    end do
                    if (next > no_key + not(key)) exit  ! The panel has no more
                    key = next - not(key)
                end do
            end associate
        end do
    end subroutine insert_keys

    !> Turns squared distances into costs of joining. The centres' shares are by lane, and the
    !> rows' weights by point.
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
