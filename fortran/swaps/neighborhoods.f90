!> A copy of a few nearby clusters, in which a swap is made and settled by Hartigan's transfers.
!>
!> All other rows keep their centres, so whatever it gains, the whole partition gains. Its float64
!> arithmetic has one order, and so the same bits on every CPU.
module neighborhoods
    use arenas, only: arena, take
    use datasets, only: dataset, scale_of, weight_of
    use distances, only: quick_square
    use flags, only: flag, list_flagged
    use kinds, only: dp, int32, int64, wp
    use swap_states, only: swap_state
    use tuning, only: border_ratio, gains_expected, least_pass_gain, most_local_passes, whole_passes
    implicit none (type, external)
    private
    public :: lay_out_neighborhood, copy_clusters, swap_center, settle, measure_afresh, can_spare

    integer, parameter, public :: most_neighbors = 16
    integer, parameter :: width = 8  !< Lanes that are measured at once
    real(dp), parameter :: closed = huge(1.0_dp) / 4  !< Added to the cost of joining an idle lane

    type, public :: neighborhood
        integer :: count, length                 !< Clusters; their rows
        integer :: clusters(most_neighbors)      !< By lane, as are the next
        integer :: sizes(most_neighbors)
        real(dp), dimension(most_neighbors) :: weights, inertias, barriers
        integer(int64) :: visits = 0             !< To rows, as a measure of work
        real(dp), pointer, contiguous :: panel(:, :) => null()  !< The centres, by lane and column
        real(dp), pointer, contiguous :: means(:, :) => null()  !< By column and lane, once measured
        integer, pointer, contiguous :: rows(:) => null(), lanes(:) => null(), active(:) => null()
        ! Where a pause left it
        integer :: pass             !< Of transfers; 0 until the swap is made
        integer :: due, done, kept  !< Rows of this pass: in all, so far, and for the next
        real(dp) :: before          !< The inertia at its start
    end type neighborhood

contains

    subroutine lay_out_neighborhood(self, memory, rows, columns)
        type(neighborhood), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: rows, columns

        call take(memory, self%panel, [integer(int64) :: most_neighbors, columns])
        call take(memory, self%means, [integer(int64) :: columns, most_neighbors])
        call take(memory, self%rows, [integer(int64) :: rows])
        call take(memory, self%lanes, [integer(int64) :: rows])
        call take(memory, self%active, [integer(int64) :: rows])
    end subroutine lay_out_neighborhood

    !> Takes the rows of the clusters in turn, so that no centre moves far before the others do.
    subroutine copy_clusters(self, state, clusters)
        type(neighborhood), intent(inout) :: self
        type(swap_state), intent(in) :: state
        integer, intent(in) :: clusters(:)

        integer :: next(most_neighbors), lane

        self%count = size(clusters)
        self%clusters(:self%count) = clusters
        self%panel = 0
        self%weights = 1
        self%inertias = 0
        self%barriers = closed
        self%sizes = 0
        do lane = 1, self%count
            self%panel(lane, :) = state%centers(:, clusters(lane))
            self%weights(lane) = state%weights(clusters(lane))
            self%inertias(lane) = state%inertias(clusters(lane))
            self%barriers(lane) = 0
            next(lane) = state%first(clusters(lane))
        end do
        self%pass = 0
        self%done = 0
        self%length = 0
        do while (any(next(:self%count) > 0))
            do lane = 1, self%count
                if (next(lane) == 0) cycle
                self%length = self%length + 1
                self%rows(self%length) = next(lane)
                self%lanes(self%length) = lane
                self%sizes(lane) = self%sizes(lane) + 1
                next(lane) = state%next(next(lane))
            end do
        end do
    end subroutine copy_clusters

    !> Gives one lane's rows to the others, and starts it again from one row. Like settle, it goes
    !> on from where it paused, for so many turns at most, and says whether it is complete.
    logical function swap_center(self, data, lane, row, turns) result(complete)
        type(neighborhood), intent(inout) :: self
        type(dataset), intent(in) :: data
        integer, intent(in) :: lane, row
        integer, intent(inout) :: turns

        real(dp) :: squares(most_neighbors), costs(most_neighbors), weight, least
        integer :: entry, seed

        complete = .false.
        do entry = self%done + 1, self%length
            if (self%lanes(entry) /= lane) cycle
            if (turns == 0) return
            turns = turns - 1
            self%done = entry
            call price(self, data, self%rows(entry), lane, weight, squares, costs, least)
            self%lanes(entry) = minloc(costs(:self%count), dim=1)
            call shift(self, data, self%rows(entry), self%lanes(entry), 1, squares)
        end do
        self%visits = self%visits + self%sizes(lane)
        seed = findloc(self%rows(:self%length), row, dim=1)
        call price(self, data, row, lane, weight, squares, costs, least)
        call shift(self, data, row, self%lanes(seed), -1, squares)
        self%lanes(seed) = lane
        self%panel(lane, :) = data%x(:, row) * scale_of(data, int(row, int64))
        self%weights(lane) = weight
        self%inertias(lane) = 0
        self%sizes(lane) = 1
        do entry = 1, self%length
            self%active(entry) = entry
        end do
        call start_pass(self, self%length)
        complete = .true.
    end function swap_center

    subroutine start_pass(self, count)
        type(neighborhood), intent(inout) :: self
        integer, value :: count  !< Active rows

        self%pass = self%pass + 1
        self%due = count
        self%done = 0
        self%kept = 0
        self%before = sum(self%inertias)
    end subroutine start_pass

    !> Makes transfers until they gain little, or are unlikely to bring the inertia below a goal.
    logical function settle(self, data, goal, turns) result(complete)
        type(neighborhood), intent(inout) :: self
        type(dataset), intent(in) :: data
        real(dp), intent(in) :: goal
        integer, intent(inout) :: turns

        integer, parameter :: stride = 256
        integer(int32) :: by_border(stride)
        integer :: positions(stride), length, listed, entry
        real(dp) :: gain

        complete = .false.
        do while (turns > 0 .and. .not. complete)
            length = min(stride, turns, self%due - self%done)
            turns = turns - length
            call give_turns(self, data, length, self%active(self%done + 1:), self%rows, by_border)
            if (self%pass < whole_passes) by_border = flag(.true.)
            call list_flagged(length, by_border, positions, listed)
            do entry = 1, listed
                self%active(self%kept + entry) = self%active(self%done + positions(entry))
            end do
            self%kept = self%kept + listed
            self%done = self%done + length
            if (self%done < self%due) cycle
            self%visits = self%visits + self%due
            gain = self%before - sum(self%inertias)
            complete = self%pass == most_local_passes .or. self%kept == 0 &
                .or. .not. gain > least_pass_gain * self%before &
                .or. sum(self%inertias) - gains_expected * gain > goal
            call start_pass(self, self%kept)
        end do
    end function settle

    !> Moves each listed row if that gains, and flags those that are near a border.
    subroutine give_turns(self, data, count, entries, rows, by_border)
        type(neighborhood), intent(inout) :: self
        type(dataset), intent(in) :: data
        integer, intent(in) :: count, entries(count), rows(self%length)
        integer(int32), intent(out) :: by_border(count)

        real(dp) :: squares(most_neighbors), costs(most_neighbors), weight, saving, least, cost
        integer :: turn, own, lane

        do turn = 1, count
            associate (entry => entries(turn), row => rows(entries(turn)))
                own = self%lanes(entry)
                call price(self, data, row, own, weight, squares, costs, least)
                ! Both sides are multiplied by the weight that would be left, to spare a division.
                saving = squares(own) * self%weights(own)
                cost = least * (self%weights(own) - weight)
                by_border(turn) = flag(cost < border_ratio * saving)
                if (.not. cost < saving * (1 - 1.0e-9_dp)) cycle
                if (self%sizes(own) == 1 .or. .not. can_spare(self%weights(own), weight)) cycle
                lane = findloc(costs, least, dim=1)
                call shift(self, data, row, own, -1, squares)
                call shift(self, data, row, lane, 1, squares)
                self%lanes(entry) = lane
            end associate
        end do
    end subroutine give_turns

    !> A running mean would keep no digits if nearly all of its weight left.
    elemental logical function can_spare(cluster_weight, row_weight)
        real(dp), intent(in) :: cluster_weight, row_weight

        can_spare = row_weight < 0.999_dp * cluster_weight
    end function can_spare

    !> A row's squared distance to each lane, its cost of joining each but its own, and the least.
    pure subroutine price(self, data, row, own, weight, squares, costs, least)
        type(neighborhood), intent(in) :: self
        type(dataset), intent(in) :: data
        integer, intent(in) :: row, own
        real(dp), intent(out) :: weight, squares(most_neighbors), costs(most_neighbors), least

        weight = weight_of(data, int(row, int64))
        call price_lanes(self, data%columns, data%x(:, row), scale_of(data, int(row, int64)), &
            weight, self%panel, own, squares, costs, least)
    end subroutine price

    pure subroutine price_lanes(self, columns, values, factor, weight, panel, own, squares, costs, &
            least)
        type(neighborhood), intent(in) :: self
        integer, value :: columns, own
        real(wp), intent(in) :: values(columns)
        real(dp), value :: factor, weight
        real(dp), intent(in) :: panel(most_neighbors, columns)
        real(dp), intent(out) :: squares(most_neighbors), costs(most_neighbors), least

        real(dp) :: total(width, 1), lowest(width)
        integer :: before, column, point, lane
        real(dp), parameter :: if_own(1 - most_neighbors:most_neighbors) = &
            [(merge(closed, 0.0_dp, lane == 0), lane=1 - most_neighbors, most_neighbors)]

        lowest = closed
        do before = 0, self%count - 1, width
            include "tile.inc"
            !$omp simd
            do lane = 1, width
                squares(before + lane) = total(lane, 1)
                costs(before + lane) = total(lane, 1) &
                    * (self%weights(before + lane) / (self%weights(before + lane) + weight)) &
                    + (self%barriers(before + lane) + if_own(before + lane - own))
                lowest(lane) = min(lowest(lane), costs(before + lane))
            end do
        end do
        lowest(:4) = min(lowest(:4), lowest(5:))
        least = min(min(lowest(1), lowest(3)), min(lowest(2), lowest(4)))
    contains
        pure real(dp) function term(lane, point, column)
            integer, intent(in) :: lane, point, column

            term = (values(column) * factor - panel(before + (point - 1) * width + lane, column))**2
        end function term
    end subroutine price_lanes

    !> Adds a row to a lane's running mean and inertia (direction 1), or takes it out (-1).
    subroutine shift(self, data, row, lane, direction, squares)
        type(neighborhood), intent(inout) :: self
        type(dataset), intent(in) :: data
        integer, intent(in) :: row, lane, direction
        real(dp), intent(in) :: squares(most_neighbors)

        real(dp) :: weight, step

        weight = direction * weight_of(data, int(row, int64))
        step = weight / (self%weights(lane) + weight)
        call move(data%columns, data%x(:, row), scale_of(data, int(row, int64)), self%panel)
        self%inertias(lane) = self%inertias(lane) + self%weights(lane) * step * squares(lane)
        self%weights(lane) = self%weights(lane) + weight
        self%sizes(lane) = self%sizes(lane) + direction
    contains
        subroutine move(columns, values, factor, panel)
            integer, intent(in) :: columns
            real(wp), intent(in) :: values(columns)
            real(dp), intent(in) :: factor
            real(dp), intent(inout) :: panel(most_neighbors, columns)

            panel(lane, :) = panel(lane, :) + (values * factor - panel(lane, :)) * step
        end subroutine move
    end subroutine shift

    !> Takes the means, weights and inertias from the rows, since running ones can cancel.
    subroutine measure_afresh(self, data)
        type(neighborhood), intent(inout) :: self
        type(dataset), intent(in) :: data

        integer(int64) :: row
        integer :: entry, lane

        self%weights(:self%count) = 0
        self%inertias = 0
        self%means = 0
        do entry = 1, self%length
            row = self%rows(entry)
            lane = self%lanes(entry)
            self%weights(lane) = self%weights(lane) + weight_of(data, row)
            call follow(data%x(:, row), weight_of(data, row) / self%weights(lane), self%means(:, &
                lane))
        end do
        do entry = 1, self%length
            row = self%rows(entry)
            lane = self%lanes(entry)
            self%inertias(lane) = self%inertias(lane) &
                + weight_of(data, row) * quick_square(data, row, self%means(:, lane))
        end do
    contains
        subroutine follow(values, step, mean)
            real(wp), intent(in) :: values(data%columns)
            real(dp), value :: step
            real(dp), intent(inout) :: mean(data%columns)

            mean = mean + (values * scale_of(data, row) - mean) * step
        end subroutine follow
    end subroutine measure_afresh
end module neighborhoods
