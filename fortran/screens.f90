!> The centres as the float32 kernel sees them, and how far that view can be from the truth.
!>
!> A point p is screened as float32((p - shift) * scale). The shift keeps a common offset from
!> using up the digits, and the scale, a power of two, keeps squares in range. All float32
!> distances and bounds in kmns are in these units.
!>
!> No one scale suits both ordinary values and a fill value of 1e37, so it follows the ordinary
!> ones. Far centres are then clamped to a box. That brings them no further from any row inside it,
!> so lower bounds hold; upper bounds beyond the horizon, and all bounds of rows there, are
!> given up.
module screens
    use arenas, only: arena, take
    use datasets, only: dataset, scale_of
    use grouping, only: order_by_proximity, put_lowest_first
    use kinds, only: dp, int32, int64, lanes, sp, wp
    implicit none (type, external)
    private
    public :: lay_out_screen, start_screen, stage_center, stage_lane, stage_row
    public :: convert_row, stage_panel_of_rows, scale_for, typical_point
    public :: square_in, centers_in, at_least, at_most, clamped, unless_clamped

    !> Squares are capped here, so that padding, overflow and NaN all read as equally far.
    real(sp), parameter :: largest_square = 2.0_sp**120
    real(sp), parameter :: unit_roundoff = epsilon(1.0_sp) / 2
    !> The data's reach is scaled to just under this.
    real(sp), parameter :: longest_gap = 2.0_sp**36
    !> A reach of more typical gaps than this is cut short, or their squares would underflow.
    real(dp), parameter :: most_typical_gaps = 2.0_dp**64
    !> From a row within the horizon, every clamped centre lies well beyond it.
    real(sp), parameter, public :: horizon = 2.0_sp**48
    real(sp), parameter :: box_edge = 4 * horizon
    !> Above every lower bound, yet safe in arithmetic. As an upper bound, it says nothing.
    real(sp), parameter, public :: far_away = 2.0_sp**62
    !> Covers underflow.
    real(sp), parameter :: smallest_blur = 2.0_sp**(-60)

    integer, parameter :: longest_row_in_lanes = 50

    type, public :: screen
        integer :: columns, centers
        integer :: places        !< Centres, padded to whole panels
        integer :: span, groups  !< Places in a group, a multiple of lanes; number of groups
        !> With few columns, picking the nearest costs more than the distances, and is cheaper
        !> with rows in the lanes. With many, it is turning rows into panels that costs.
        logical :: rows_in_lanes
        real(dp) :: scale
        real(sp) :: furthest         !< That a row can be from a mean of rows, or far_away
        real(sp) :: shrink, stretch  !< Factors that cover the relative error of a distance
        integer(int32) :: place_mask
        real(dp), pointer, contiguous :: offset(:) => null()  !< shift * scale
        integer, pointer, contiguous :: center_at(:) => null(), place_of(:) => null()
        real(sp), pointer, contiguous :: points(:, :) => null()  !< The centres, by place
        real(sp), pointer, contiguous :: panels(:, :) => null()  !< Again, if they are in the lanes
        !> For Hartigan-Wong: heaviest row weight / cluster weight, by place.
        real(sp), pointer, contiguous :: lightness(:) => null()
        real(dp), pointer, contiguous :: heights(:) => null()
    end type screen

contains

    subroutine lay_out_screen(self, memory, columns, centers, most_groups, rows_in_lanes)
        type(screen), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: columns, centers, most_groups
        logical, intent(in), optional :: rows_in_lanes  !< By default, whichever is faster

        integer :: panels, most_terms

        panels = (centers + lanes - 1) / lanes
        self%columns = columns
        self%centers = centers
        self%places = panels * lanes
        ! A bound on a group must save more than it costs to keep.
        self%groups = min(most_groups, (panels - 1) / max(1, 16 / (columns + 2)) + 1)
        most_terms = merge(400, 200, columns <= longest_row_in_lanes)
        if (panels <= 18 .and. panels * (columns + 4_int64) <= most_terms) self%groups = 1
        self%span = lanes * ((panels + self%groups - 1) / self%groups)
        self%groups = (self%places + self%span - 1) / self%span
        self%rows_in_lanes = columns <= longest_row_in_lanes &
            .and. (self%groups == 1 .or. columns <= self%span / 2)
        if (present(rows_in_lanes)) self%rows_in_lanes = rows_in_lanes
        call take(memory, self%points, [integer(int64) :: columns, self%places])
        call take(memory, self%panels, [integer(int64) :: lanes * int(columns, int64), &
            merge(0, panels, self%rows_in_lanes)])
        call take(memory, self%offset, [integer(int64) :: columns])
        call take(memory, self%center_at, [integer(int64) :: centers])
        call take(memory, self%place_of, [integer(int64) :: centers])
        call take(memory, self%lightness, [integer(int64) :: self%places])
        call take(memory, self%heights, [integer(int64) :: centers])
    end subroutine lay_out_screen

    !> Chooses the groups, shift and scale, and stages every centre.
    subroutine start_screen(self, centers, reach)
        type(screen), intent(inout) :: self
        real(dp), intent(in) :: centers(self%columns, self%centers)
        real(dp), intent(in) :: reach  !< How far apart rows are; 0 if unknown

        real(dp) :: widest, typical
        integer :: place, center, place_bits

        do place = 1, self%centers
            self%center_at(place) = place
        end do
        call order_by_proximity(centers, self%span, self%center_at, self%heights, &
            self%offset)

        call typical_point(centers, self%offset)
        call measure_gaps(centers, self%offset, self%heights, self%place_of, widest, typical)
        widest = max(widest, reach)
        ! The floor keeps the scaled offset finite.
        self%scale = scale_for(min(widest, max(typical * most_typical_gaps, 2.0_dp**(-400))))
        self%offset = self%offset * self%scale
        self%furthest = real(min(max(widest * self%scale, real(longest_gap, dp)) &
            * sqrt(real(self%columns, dp)), real(far_away, dp)), sp)

        do place = 1, self%centers
            self%place_of(self%center_at(place)) = place
        end do

        place_bits = bit_size(place_bits) - leadz(self%places - 1)
        self%place_mask = maskr(place_bits, int32)
        self%shrink = max(0.0_sp, 1 - (self%columns + 16) * unit_roundoff)
        self%stretch = (2 - self%shrink) * (1 + self%place_mask * unit_roundoff)
        if (place_bits >= digits(1.0_sp)) self%shrink = 0

        self%lightness = 0
        self%points(:, self%centers + 1:) = huge(1.0_sp)
        if (.not. self%rows_in_lanes) self%panels(:, self%places / lanes) = huge(1.0_sp)
        do center = 1, self%centers
            call stage_center(self, center, centers(:, center))
            call stage_lane(self, center)
        end do
    end subroutine start_screen

    pure real(dp) function scale_for(reach)
        real(dp), intent(in) :: reach

        scale_for = scale(real(longest_gap, dp), -max(exponent(reach), -480))
    end function scale_for

    !> A median of three centres, so that an outlying one cannot cost all the others their digits.
    pure subroutine typical_point(centers, point)
        real(dp), intent(in), contiguous :: centers(:, :)
        real(dp), intent(out) :: point(size(centers, 1))

        associate (a => centers(:, 1), b => centers(:, (size(centers, 2) + 1) / 2), &
                c => centers(:, size(centers, 2)))
            point = max(min(a, b), min(max(a, b), c))
        end associate
    end subroutine typical_point

    !> The widest of the centres' gaps from a point, and the median of those that are not 0.
    pure subroutine measure_gaps(centers, point, gaps, order, widest, typical)
        real(dp), intent(in), contiguous :: centers(:, :), point(:)
        real(dp), intent(out) :: gaps(size(centers, 2))  !< Scratch
        integer, intent(out) :: order(size(centers, 2))  !< Scratch
        real(dp), intent(out) :: widest, typical

        integer :: center, middle

        do center = 1, size(gaps)
            gaps(center) = widest_gap(centers(:, center), point)
            order(center) = center
        end do
        widest = maxval(gaps)
        typical = huge(typical) / most_typical_gaps
        if (widest == 0) return
        middle = size(gaps) - count(gaps > 0) / 2
        call put_lowest_first(gaps, order, middle)
        typical = gaps(middle)
    end subroutine measure_gaps

    pure function widest_gap(one, other) result(widest)
        real(dp), intent(in), contiguous :: one(:), other(:)
        real(dp) :: widest

        integer :: column

        widest = 0
        do column = 1, size(one)
            widest = max(widest, abs(one(column) - other(column)))
        end do
    end function widest_gap

    subroutine stage_center(self, center, position)
        type(screen), intent(in) :: self
        integer, intent(in) :: center
        real(dp), intent(in) :: position(self%columns)

        call convert(self%offset, self%points(:, self%place_of(center)))
    contains
        subroutine convert(offset, point)
            real(dp), intent(in) :: offset(self%columns)
            real(sp), intent(out) :: point(self%columns)

            point = clamped(real(position * self%scale - offset, sp))
        end subroutine convert
    end subroutine stage_center

    elemental real(sp) function clamped(coordinate)
        real(sp), intent(in) :: coordinate

        clamped = max(-box_edge, min(coordinate, box_edge))
    end function clamped

    !> Copies a staged centre into its panel, if there are panels.
    subroutine stage_lane(self, center)
        type(screen), intent(in) :: self
        integer, intent(in) :: center

        if (self%rows_in_lanes) return
        associate (place => self%place_of(center) - 1)
            call copy(self%points(:, place + 1), self%panels(:, place / lanes + 1), &
                mod(place, lanes))
        end associate
    contains
        subroutine copy(point, panel, lane)
            real(sp), intent(in) :: point(self%columns)
            real(sp), intent(inout) :: panel(0:lanes - 1, self%columns)
            integer, intent(in) :: lane

            panel(lane, :) = point
        end subroutine copy
    end subroutine stage_lane

    !> Converts one row. Its blur bounds the absolute error of its screened distances.
    pure subroutine stage_row(self, data, row, point, blur)
        type(screen), intent(in) :: self
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(sp), intent(out) :: point(self%columns), blur

        call convert_row(self%columns, data%x(:, row), scale_of(data, row) * self%scale, &
            self%offset, point, blur)
    end subroutine stage_row

    pure subroutine convert_row(columns, row, gain, offset, point, blur)
        integer, intent(in) :: columns
        real(wp), intent(in) :: row(columns)
        real(dp), intent(in) :: gain, offset(columns)
        real(sp), intent(out) :: point(columns), blur

        real(sp) :: widest
        integer :: column

        ! The largest value bounds the length, and unlike a sum it vectorises in any order.
        widest = 0
        do column = 1, columns
            point(column) = real(row(column) * gain - offset(column), sp)
            widest = max(widest, abs(point(column)))
        end do
        blur = blur_at(columns * widest**2)
    end subroutine convert_row

    !> Converts one row into each lane of a panel.
    pure subroutine stage_panel_of_rows(self, data, rows, panel, blur)
        type(screen), intent(in) :: self
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: rows(lanes)
        real(sp), intent(out) :: panel(lanes, self%columns), blur(lanes)

        real(dp) :: gains(lanes)

        gains = self%scale
        if (data%spherical) gains = gains * data%scales(rows)
        call convert_rows(self%columns, data%rows, data%x, rows, gains, self%offset, panel, blur)
    end subroutine stage_panel_of_rows

    pure subroutine convert_rows(columns, length, x, rows, gains, offset, panel, blur)
        integer, intent(in) :: columns
        integer(int64), intent(in) :: length, rows(lanes)
        real(wp), intent(in) :: x(0:columns * length - 1)
        real(dp), intent(in) :: gains(lanes), offset(0:columns - 1)
        real(sp), intent(out) :: panel(lanes, 0:columns - 1), blur(lanes)

        integer(int64) :: starts(lanes)
        real(wp) :: values(lanes)
        real(sp) :: square(lanes)
        integer :: column, lane

        starts = (rows - 1) * columns
        square = 0
        do column = 0, columns - 1
            ! On its own, since gfortran cannot vectorise a float32 gather by 64-bit index.
            !GCC$ unroll 16
            do lane = 1, lanes
                values(lane) = x(starts(lane) + column)
            end do
            !$omp simd
            do lane = 1, lanes
                panel(lane, column) = real(values(lane) * gains(lane) - offset(column), sp)
                square(lane) = square(lane) + panel(lane, column)**2
            end do
        end do
        blur = blur_at(square)
    end subroutine convert_rows

    !> Rounding moves a row by at most u |row|, and a centre by u (|row| + distance), whose
    !> second term is left to shrink and stretch.
    elemental function blur_at(squared_norm) result(blur)
        real(sp), intent(in) :: squared_norm
        real(sp) :: blur

        blur = 3 * unit_roundoff * sqrt(squared_norm) + smallest_blur
        blur = merge(blur, far_away, squared_norm < horizon**2)
    end function blur_at

    !> Keys are those of module ranking.
    elemental function square_in(self, key) result(square)
        type(screen), intent(in) :: self
        integer(int32), intent(in) :: key
        real(sp) :: square

        square = transfer(iand(min(key, transfer(largest_square, key)), not(self%place_mask)), &
            square)
    end function square_in

    pure subroutine centers_in(self, count, keys, centers)
        type(screen), intent(in) :: self
        integer, intent(in) :: count
        integer(int32), intent(in) :: keys(count)
        integer, intent(out) :: centers(count)

        integer :: entry

        centers = min(iand(keys, self%place_mask) + 1, self%centers)
        do entry = 1, merge(count, 0, self%groups > 1)  ! One group keeps its order
            centers(entry) = self%center_at(centers(entry))
        end do
    end subroutine centers_in

    !> A distance that the true one is not below.
    elemental function at_least(self, square, blur) result(distance)
        type(screen), intent(in) :: self
        real(sp), intent(in) :: square, blur
        real(sp) :: distance

        distance = max(0.0_sp, sqrt(min(square, largest_square)) * self%shrink - blur)
    end function at_least

    !> A distance that the true one is not above.
    elemental function at_most(self, square, blur) result(distance)
        type(screen), intent(in) :: self
        real(sp), intent(in) :: square, blur
        real(sp) :: distance

        distance = unless_clamped((sqrt(square) + blur) * self%stretch)
    end function at_most

    !> Gives up an upper bound that may be on the distance to a clamped centre.
    elemental real(sp) function unless_clamped(distance)
        real(sp), intent(in) :: distance

        unless_clamped = merge(distance, far_away, distance < horizon)
    end function unless_clamped
end module screens
