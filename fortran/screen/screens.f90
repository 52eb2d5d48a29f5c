!> The centres as the float32 kernels see them.
!>
!> A point p is screened as float32((p - shift) * scale). The shift keeps a common offset from
!> using up the digits, and the scale, a power of two, keeps squares in range. Both follow the
!> typical centres, so that a fill value of 1e37 costs only its own row any precision.
module screens
    use arenas, only: arena, take
    use error_bounds, only: box_edge, clamped, far_away, largest_square, relative_error, &
        relative_error_of
    use grouping, only: order_by_proximity, put_lowest_first
    use kinds, only: dp, int32, int64, lanes, sp
    use tuning, only: chosen, columns_in_a_group, longest_row_in_lanes, most_ungrouped_panels, &
        path_groups, path_rows_in_lanes, ungrouped_terms
    implicit none (type, external)
    private
    public :: lay_out_screen, start_screen, choose_units, convert_center, copy_to_panel
    public :: square_moved, typical_point, square_in, place_in

    !> The data's range is scaled to just under this,
    real(dp), parameter :: scaled_range = 2.0_dp**36
    !> unless it is more typical gaps than this, whose squares would then underflow.
    real(dp), parameter :: most_typical_gaps = 2.0_dp**64
    !> Keeps the scaled shift finite, and what float64 loses to underflow below the screen's error.
    real(dp), parameter :: least_range = 2.0_dp**(-400)

    type, public :: float_screen
        integer :: columns, centers
        integer :: places        !< Positions for centres, in groups, padded to whole panels
        integer :: span, groups  !< Places in a group, a multiple of lanes; number of groups
        logical :: rows_in_lanes  !< Or else the centres are
        real(dp) :: scale
        real(sp) :: furthest     !< That a row can be from a mean of rows, or far_away
        type(relative_error) :: error
        type(relative_error) :: key_error  !< Wider, if keys may come from the integer screen
        integer(int32) :: place_mask
        real(dp), pointer, contiguous :: offset(:) => null()  !< shift * scale
        integer, pointer, contiguous :: center_at(:) => null(), place_of(:) => null()
        real(sp), pointer, contiguous :: points(:, :) => null()  !< The centres, by place
        real(sp), pointer, contiguous :: panels(:, :) => null()  !< Again, if they are in the lanes
        real(dp), pointer, contiguous :: scratch(:) => null()    !< By centre
    end type float_screen

contains

    subroutine lay_out_screen(self, memory, columns, centers, most_groups, has_panels)
        type(float_screen), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: columns, centers
        integer, intent(in) :: most_groups  !< 0 for one group, with any panels made of rows
        logical, intent(in) :: has_panels   !< False if the integer screen takes their place

        integer :: panels, groups
        logical :: is_short

        panels = (centers + lanes - 1) / lanes
        is_short = columns <= longest_row_in_lanes
        groups = (panels - 1) / max(1, columns_in_a_group / (columns + 2)) + 1
        if (panels <= most_ungrouped_panels .and. panels * (columns + 4_int64) &
            <= merge(2, 1, is_short) * ungrouped_terms) groups = 1
        groups = max(1, min(chosen(path_groups, groups), panels, most_groups))

        self%columns = columns
        self%centers = centers
        self%places = panels * lanes
        self%span = lanes * ((panels + groups - 1) / groups)
        self%groups = (self%places + self%span - 1) / self%span
        self%rows_in_lanes = has_panels .and. (most_groups == 0 .or. chosen(path_rows_in_lanes, &
            is_short .and. (self%groups == 1 .or. columns <= self%span / 2)))
        self%place_mask = maskr(bit_size(1) - leadz(self%places - 1), int32)
        self%error = relative_error_of(columns, self%place_mask)
        self%key_error = self%error
        call take(memory, self%points, [integer(int64) :: columns, self%places])
        call take(memory, self%panels, [integer(int64) :: lanes * int(columns, int64), &
            merge(panels, 0, has_panels .and. .not. self%rows_in_lanes)])
        call take(memory, self%offset, [integer(int64) :: columns])
        call take(memory, self%center_at, [integer(int64) :: centers])
        call take(memory, self%place_of, [integer(int64) :: centers])
        call take(memory, self%scratch, [integer(int64) :: centers])
    end subroutine lay_out_screen

    !> Chooses the groups and the units, and converts every centre.
    subroutine start_screen(self, centers, value_range)
        type(float_screen), intent(inout) :: self
        real(dp), intent(in) :: centers(self%columns, self%centers)
        real(dp), intent(in) :: value_range  !< Most that rows differ in a column; 0 if unknown

        integer :: center

        do center = 1, self%centers
            self%center_at(center) = center
        end do
        call order_by_proximity(centers, self%span, self%center_at, self%scratch, self%offset)
        call choose_units(self, centers, value_range)
        do center = 1, self%centers
            self%place_of(self%center_at(center)) = center
        end do
        self%points(:, self%centers + 1:) = huge(1.0_sp)
        self%panels(:, self%places / lanes:) = huge(1.0_sp)
        do center = 1, self%centers
            call convert_center(self, centers(:, center), self%points(:, self%place_of(center)))
            call copy_to_panel(self, center)
        end do
    end subroutine start_screen

    !> Sets the shift and scale to suit some points, at most as many as the centres.
    subroutine choose_units(self, points, value_range)
        type(float_screen), intent(inout) :: self
        real(dp), intent(in), contiguous :: points(:, :)
        real(dp), intent(in) :: value_range

        real(dp) :: widest, kept
        integer :: point, middle

        call typical_point(points, self%offset)
        associate (gaps => self%scratch(:size(points, 2)))
            do point = 1, size(gaps)
                gaps(point) = widest_gap(points(:, point), self%offset)
            end do
            widest = max(maxval(gaps), value_range)
            middle = size(gaps) - count(gaps > 0) / 2
            call put_lowest_first(gaps, self%place_of(:size(gaps)), middle)
            kept = widest
            if (gaps(middle) > 0) kept = min(widest, gaps(middle) * most_typical_gaps)
            call move_to_mean(points, gaps(middle), self%scratch(:size(gaps)), self%offset)
        end associate
        self%scale = scale(scaled_range, -exponent(max(kept, least_range)))
        self%offset = self%offset * self%scale
        self%furthest = real(min(max(widest * self%scale, scaled_range) &
            * sqrt(real(self%columns, dp)), real(far_away, dp)), sp)
    end subroutine choose_units

    !> Moves the origin to the mean of the points that are no outliers, since errors grow with the
    !> distance from it.
    pure subroutine move_to_mean(points, typical_gap, gaps, origin)
        real(dp), intent(in), contiguous :: points(:, :)
        real(dp), value :: typical_gap
        real(dp), intent(out) :: gaps(size(points, 2))
        real(dp), intent(inout) :: origin(size(points, 1))

        integer :: point, taken

        do point = 1, size(gaps)
            gaps(point) = widest_gap(points(:, point), origin)
        end do
        taken = 0
        do point = 1, size(gaps)
            if (gaps(point) > 4 * typical_gap) cycle
            taken = taken + 1
            origin = origin + (points(:, point) - origin) * (1.0_dp / taken)
        end do
    end subroutine move_to_mean

    !> A median of three points, so that an outlying one cannot cost all the others their digits.
    pure subroutine typical_point(points, typical)
        real(dp), intent(in), contiguous :: points(:, :)
        real(dp), intent(out) :: typical(size(points, 1))

        associate (a => points(:, 1), b => points(:, (size(points, 2) + 1) / 2), &
                c => points(:, size(points, 2)))
            typical = max(min(a, b), min(max(a, b), c))
        end associate
    end subroutine typical_point

    pure real(dp) function widest_gap(one, other)
        real(dp), intent(in), contiguous :: one(:), other(:)

        integer :: column

        widest_gap = 0
        do column = 1, size(one)
            widest_gap = max(widest_gap, abs(one(column) - other(column)))
        end do
    end function widest_gap

    pure subroutine convert_center(self, position, point)
        type(float_screen), intent(in) :: self
        real(dp), intent(in) :: position(self%columns)
        real(sp), intent(out) :: point(self%columns)

        call convert(self%offset, point)
    contains
        pure subroutine convert(offset, point)
            real(dp), intent(in) :: offset(self%columns)
            real(sp), intent(out) :: point(self%columns)

            point = clamped(real(position * self%scale - offset, sp))
        end subroutine convert
    end subroutine convert_center

    !> The squared distance from a centre's point to what would replace it, or far_away's if that
    !> differs and is clamped.
    pure real(sp) function square_moved(self, center, position) result(square)
        type(float_screen), intent(in) :: self
        integer, intent(in) :: center
        real(dp), intent(in) :: position(self%columns)

        square = measured(self%offset, self%points(:, self%place_of(center)))
    contains
        pure real(sp) function measured(offset, point) result(square)
            real(dp), intent(in) :: offset(self%columns)
            real(sp), intent(in) :: point(self%columns)

            real(sp) :: value, widest
            integer :: column

            square = 0
            widest = 0
            !$omp simd private(value) reduction(+:square) reduction(max:widest)
            do column = 1, self%columns
                value = clamped(real(position(column) * self%scale - offset(column), sp))
                square = square + (value - point(column))**2
                widest = max(widest, abs(value))
            end do
            if (square > 0 .and. widest >= box_edge) square = far_away**2
        end function measured
    end function square_moved

    !> Copies a converted centre into its lane, if the centres are in the lanes.
    subroutine copy_to_panel(self, center)
        type(float_screen), intent(inout) :: self
        integer, intent(in) :: center

        if (size(self%panels, 2) == 0) return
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
    end subroutine copy_to_panel

    !> The screened square in a key of module ranking.
    elemental real(sp) function square_in(self, key)
        type(float_screen), intent(in) :: self
        integer(int32), intent(in) :: key

        square_in = transfer(iand(min(key, transfer(largest_square, key)), not(self%place_mask)), &
            square_in)
    end function square_in

    elemental integer function place_in(self, key)
        type(float_screen), intent(in) :: self
        integer(int32), intent(in) :: key

        place_in = min(iand(key, self%place_mask) + 1, self%centers)
    end function place_in
end module screens
