!> Makes most of Hartigan-Wong's transfers beforehand, on threads, within Lloyd's steps.
!>
!> A row also leaves its nearest centre if the next is within a small ratio of the distance, which
!> is Hartigan's rule for clusters of like weight. The ratio starts at a multiple of his and falls,
!> as in annealing, so rows end with room to spare and few transfers are left to make one by one.
module batch_transfers
    use arenas, only: arena, take
    use batches, only: batch
    use datasets, only: dataset, weight_of
    use distances, only: quick_square
    use drifts, only: slack
    use kinds, only: dp, int64, sp
    use partitions, only: partition
    use tuning, only: cooling_rate, cooling_steps_per_root, fewest_cooling_steps, first_strength, &
        last_strength, most_cooling_steps, movers_for_slow_cooling, quick_cooling, &
        widest_transfer_margin
    implicit none (type, external)
    private
    public :: lay_out_batch_transfers, cool, apply_ratios, transfer_batch

    type, public :: transfer_schedule
        real(dp) :: strength = 0  !< 1 for Hartigan's rule, and 0 for Lloyd's. It never rises
        real(dp) :: cooling       !< The share of it that a step leaves
        logical :: has_weights = .false.
        !> By cluster, after the first step. They are kept, so that no margin is voided.
        real(dp), pointer, contiguous :: weights(:) => null()
    end type transfer_schedule

contains

    subroutine lay_out_batch_transfers(self, memory, rows, clusters, in_use)
        type(transfer_schedule), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: clusters
        logical, intent(in) :: in_use

        self%strength = merge(first_strength, 0.0_dp, in_use)
        self%cooling = 1 - cooling_rate / min(fewest_cooling_steps &
            + cooling_steps_per_root * sqrt(real(rows, dp) / clusters), most_cooling_steps)
        call take(memory, self%weights, [integer(int64) :: clusters])
    end subroutine lay_out_batch_transfers

    !> After a step.
    subroutine cool(self, clusters, moved)
        type(transfer_schedule), intent(inout) :: self
        type(partition), intent(in) :: clusters
        integer(int64), intent(in) :: moved

        if (self%strength == 0) return
        if (.not. self%has_weights) self%weights = clusters%weights
        self%has_weights = .true.
        if (moved < movers_for_slow_cooling * self%strength * clusters%count) then
            self%strength = self%strength * quick_cooling
        end if
        self%strength = self%strength * self%cooling
        if (self%strength < last_strength) self%strength = 0
    end subroutine cool

    !> A row stays while its own centre is within this ratio of the distance to the next.
    pure real(dp) function staying_ratio(self, data, row, own) result(ratio)
        type(transfer_schedule), intent(in) :: self
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: own

        ratio = 1 - min(self%strength * weight_of(data, row) / self%weights(own), &
            widest_transfer_margin)
    end function staying_ratio

    !> Shortens rows' lower bounds on other centres, so that their margins hold for this rule.
    pure subroutine apply_ratios(self, data, count, rows, own, bounds)
        type(transfer_schedule), intent(in) :: self
        type(dataset), intent(in) :: data
        integer, intent(in) :: count, own(count)
        integer(int64), intent(in) :: rows(count)
        real(sp), intent(inout) :: bounds(count)

        integer :: entry

        do entry = 1, count
            bounds(entry) = min(bounds(entry), real(bounds(entry) * staying_ratio(self, data, &
                rows(entry), own(entry)), sp) * (1 - slack))
        end do
    end subroutine apply_ratios

    !> Turns a search for two centres into one for each row's cluster.
    subroutine transfer_batch(self, clusters, data, found)
        type(transfer_schedule), intent(in) :: self
        type(partition), intent(in) :: clusters
        type(dataset), intent(in) :: data
        type(batch), intent(inout) :: found

        real(dp) :: ratio
        integer :: member

        found%runner_up(:found%count) = found%lower(:found%count, 2)
        do member = 1, found%count
            associate (row => found%row(member), own => found%center(member, 1), &
                    next => found%center(member, 2))
                if (own /= found%excluded(member, 1) .or. next == 0) cycle
                ratio = staying_ratio(self, data, row, own)
                if (found%upper(member, 1) < ratio * found%lower(member, 2) * (1 - slack)) cycle
                if (found%lower(member, 1) * (1 - slack) <= ratio * found%upper(member, 2)) then
                    if (quick_square(data, row, clusters%centers(:, own)) &
                        <= ratio**2 * quick_square(data, row, clusters%centers(:, next))) cycle
                end if
                own = next
            end associate
            found%upper(member, 1) = found%upper(member, 2)
            found%lower(member, 2) = found%lower(member, 1)
            found%runner_up(member) = found%lower(member, 1)
        end do
    end subroutine transfer_batch
end module batch_transfers
