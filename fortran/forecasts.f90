!> The parallel half of the optimal-transfer stage.
!>
!> Transfers must be made one by one, in row order. But threads can search a block of rows against
!> frozen centres first, and forecast each row's best other cluster. When the row's turn comes,
!> the forecast stands unless the centres have since moved enough to matter.
module forecasts
    use arenas, only: arena, take
    use clusterings, only: clustering
    use datasets, only: dataset, weight_of
    use drifts, only: bank_lower, bank_upper, move_anchors, slack
    use kinds, only: dp, int64, sp
    use pair_bounds, only: certainly_stays, forget_pair
    use rivals, only: follow_centers, nearest_rival, release_center, restore_center, rival_bound
    use searches, only: batch, open_batch, search
    implicit none (type, external)
    private
    public :: lay_out_forecast, start_forecasts, make_forecast, note_transfer
    public :: target_of, target_stands, list_contenders, drop_target

    integer, parameter :: shortest_block = 32, longest_block = 16384
    real(dp), parameter :: greatest_lightness = 1.0e30_dp

    type, public :: forecast
        integer(int64) :: first, last  !< The block's rows
        integer :: length              !< Of the next block
        integer :: upsets              !< Forecasts in this block that did not stand
        real(dp) :: heaviest           !< Row weight
        real(sp) :: longest_stray      !< Of any centre since the freeze
        real(sp) :: shrinkage          !< Least ratio of a joining factor to its frozen value
        !> By row of the block: the cluster that is cheapest to join, which the row's second-choice
        !> bounds are then about, and a lower bound on the root cost of joining any other.
        integer, pointer, contiguous :: target(:) => null()
        real(sp), pointer, contiguous :: others(:) => null()
    end type forecast

contains

    subroutine lay_out_forecast(self, memory, rows)
        type(forecast), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows

        call take(memory, self%target, [min(rows, int(longest_block, int64))])
        call take(memory, self%others, [min(rows, int(longest_block, int64))])
    end subroutine lay_out_forecast

    subroutine start_forecasts(self, data)
        type(forecast), intent(inout) :: self
        type(dataset), intent(in) :: data

        self%length = 4 * shortest_block
        self%upsets = 0
        self%heaviest = 1
        if (data%weighted) self%heaviest = maxval(data%weights)
    end subroutine start_forecasts

    !> Forecasts the next block after the cursor, of at most `most_rows`.
    subroutine make_forecast(self, data, fit, most_rows)
        type(forecast), intent(inout) :: self
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        integer(int64), intent(in) :: most_rows

        type(batch) :: found
        integer(int64) :: first
        integer :: share

        ! Long blocks keep threads busy; short ones keep forecasts fresh.
        if (self%upsets > max(4, self%length / 32)) then
            self%length = max(self%length / 2, shortest_block)
        else if (self%upsets <= max(1, self%length / 128)) then
            self%length = min(2 * self%length, longest_block, 4 * fit%chunk * fit%threads)
        end if
        self%upsets = 0
        self%first = fit%cursor + 1
        self%last = fit%cursor + min(int(self%length, int64), most_rows)
        call freeze_centers(self, fit)

        share = min(1024, int(self%last - self%first) / fit%threads + 1)
        !$omp parallel num_threads(fit%threads) private(found)
        call open_batch(found, fit%scratch)
        !$omp do schedule(dynamic)
        do first = self%first, self%last, share
            call forecast_rows(self, data, fit, first, min(first + share - 1, self%last), found)
        end do
        !$omp end do nowait
        !$omp end parallel
    end subroutine make_forecast

    subroutine freeze_centers(self, fit)
        type(forecast), intent(inout) :: self
        type(clustering), intent(inout) :: fit

        real(sp) :: lightness
        integer :: cluster

        call move_anchors(fit%motion, fit%centers)
        call follow_centers(fit%rivals, fit%view, fit%motion)
        fit%rivals%discount = 0
        do cluster = 1, fit%clusters
            lightness = real(min(self%heaviest / fit%weights(cluster), greatest_lightness), sp)
            fit%view%lightness(fit%view%place_of(cluster)) = lightness
            associate (discount => fit%rivals%discount(fit%rivals%slot_of(cluster)))
                discount = max(discount, lightness * (0.5_sp + slack))
            end associate
        end do
        self%longest_stray = 0
        self%shrinkage = 1 - slack
        if (self%heaviest > greatest_lightness * minval(fit%weights)) self%shrinkage = 0
    end subroutine freeze_centers

    !> Keeps each row's second choice as its target where bounds allow, and searches the rest.
    subroutine forecast_rows(self, data, fit, first, last, found)
        type(forecast), intent(in) :: self
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit
        integer(int64), intent(in) :: first, last
        type(batch), intent(inout) :: found

        integer(int64) :: row
        real(dp) :: weight
        real(sp) :: share
        logical :: stands, stays

        found%count = 0
        do row = first, last
            weight = weight_of(data, row)
            share = real(weight / self%heaviest, sp)
            self%target(row - self%first + 1) = fit%second(row)
            self%others(row - self%first + 1) = nearest_rival(fit%rivals, row, share)
            stands = target_stands(self, fit, row, weight)
            stays = certainly_stays(fit, row, weight, fit%second(row))
            associate (next => found%count + 1)
                found%row(next) = row
                found%weight(next) = share
                found%held(next, 1) = fit%labels(row)
                found%held(next, 2) = fit%second(row)
            end associate
            found%count = found%count + 1 - merge(1, 0, stands) * merge(1, 0, stays)
            if (found%count == found%capacity .or. (row == last .and. found%count > 0)) then
                call search(found, data, fit%view, fit%rivals, fit%held, 2, joining=.true.)
                call adopt_targets(self, fit, found)
                found%count = 0
            end if
        end do
    end subroutine forecast_rows

    subroutine adopt_targets(self, fit, found)
        type(forecast), intent(in) :: self
        type(clustering), intent(in) :: fit
        type(batch), intent(in) :: found

        integer(int64) :: row
        integer :: member, own, own_rank, target, rank

        do member = 1, found%count
            row = found%row(member)
            own = found%held(member, 1)
            rank = merge(2, 1, found%center(member, 1) == own)
            own_rank = 3 - rank
            target = found%center(member, rank)
            self%target(row - self%first + 1) = target
            fit%second_lower(row) = bank_lower(found%lower(member, rank) * undiscount(target), &
                fit%motion%travel(target))
            fit%second_upper(row) = bank_upper(found%upper(member, rank) * undiscount(target), &
                fit%motion%travel(target))
            if (found%center(member, own_rank) == own) then
                self%others(row - self%first + 1) = found%lower(member, 3)
                fit%own_upper(row) = bank_upper(found%upper(member, own_rank) * undiscount(own), &
                    fit%motion%travel(own))
                call release_center(fit%rivals, row, own, found%runner_up(member))
                call release_center(fit%rivals, row, target, found%runner_up(member))
            else
                self%others(row - self%first + 1) = found%lower(member, 2)
            end if
        end do
    contains
        !> From the root cost of joining back to distance.
        real(sp) function undiscount(cluster)
            integer, intent(in) :: cluster

            undiscount = sqrt(1 + found%weight(member) * fit%view%lightness(fit%view%place_of(cluster)))
        end function undiscount
    end subroutine adopt_targets

    !> Allows for a transfer made since the freeze.
    subroutine note_transfer(self, fit, from, to)
        type(forecast), intent(inout) :: self
        type(clustering), intent(in) :: fit
        integer, intent(in) :: from, to

        self%longest_stray = max(self%longest_stray, fit%motion%stray(from), fit%motion%stray(to))
        self%shrinkage = min(self%shrinkage, (1 - slack) * real((1 + fit%view%lightness( &
            fit%view%place_of(from))) / (1 + self%heaviest / fit%weights(from)), sp))
    end subroutine note_transfer

    pure integer function target_of(self, row)
        type(forecast), intent(in) :: self
        integer(int64), intent(in) :: row

        target_of = self%target(row - self%first + 1)
    end function target_of

    !> Whether the row's target is still, beyond doubt, the cheapest cluster for it to join.
    pure logical function target_stands(self, fit, row, weight)
        type(forecast), intent(in) :: self
        type(clustering), intent(in) :: fit
        integer(int64), intent(in) :: row
        real(dp), intent(in) :: weight

        real(dp) :: to_target, to_others

        associate (target => target_of(self, row))
            to_target = fit%second_upper(row) + fit%motion%travel(target) + fit%motion%stray(target)
            to_others = max(0.0_sp, &
                self%others(row - self%first + 1) * self%shrinkage - self%longest_stray)
            target_stands = to_target**2 * fit%weights(target) + 1.0e-250_dp &
                < to_others**2 * (fit%weights(target) + weight)
        end associate
    end function target_stands

    !> Lists, in rising order, every cluster that may be as cheap to join as the given cost.
    subroutine list_contenders(self, fit, row, weight, cost, contenders, count)
        type(forecast), intent(inout) :: self
        type(clustering), intent(in) :: fit
        integer(int64), intent(in) :: row
        real(dp), intent(in) :: weight, cost
        integer, intent(out), contiguous :: contenders(:)
        integer, intent(out) :: count

        real(dp) :: limit, nearest
        integer :: cluster

        self%upsets = self%upsets + 1
        limit = cost * fit%motion%scale * fit%motion%scale * (1 + slack)
        count = 0
        do cluster = 1, fit%clusters
            nearest = max(0.0_sp, rival_bound(fit%rivals, row, cluster) - fit%motion%stray(cluster))
            if (cluster == target_of(self, row)) nearest = 0
            contenders(count + 1) = cluster
            count = count + merge(1, 0, nearest**2 * fit%weights(cluster) &
                <= limit * (fit%weights(cluster) + weight) + 1.0e-250_dp)
        end do
    end subroutine list_contenders

    !> Undoes the forecast's mark on a row's bounds, unless its target is the chosen cluster.
    subroutine drop_target(self, fit, row, chosen)
        type(forecast), intent(in) :: self
        type(clustering), intent(in) :: fit
        integer(int64), intent(in) :: row
        integer, intent(in) :: chosen

        if (chosen == target_of(self, row)) return
        call restore_center(fit%rivals, row, target_of(self, row))
        call forget_pair(fit, row)
    end subroutine drop_target
end module forecasts
