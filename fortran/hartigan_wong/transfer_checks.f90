!> Holds Hartigan-Wong's margins and bounds to the true costs, in the checked build.
module transfer_checks
    use blocks, only: next_due_row
    use bound_checks, only: check_stored, forbid, is_sampled, true_squares
    use datasets, only: dataset, weight_of
    use finders, only: center_finder
    use kinds, only: dp, int64
    use partitions, only: partition
    use targets, only: list_contenders, target_stands
    use transfer_states, only: optimal_transfer, transfer_state
    use transfers, only: can_leave, joining_factor, saving_of
    implicit none (type, external)
    private
    public :: check_turns, check_handover

contains

    !> Whether to check a row and, if so, its cost of joining each other cluster, and what leaving
    !> its own would save.
    logical function is_priced(clusters, data, row, costs, saving)
        type(partition), intent(in) :: clusters
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(out) :: costs(clusters%count), saving

        integer :: cluster

        associate (own => clusters%labels(row), weight => weight_of(data, row))
            is_priced = is_sampled(data, row, clusters%count) .and. can_leave(clusters, own, weight)
            if (.not. is_priced) return
            costs = true_squares(data, row, clusters%centers)
            saving = saving_of(clusters, data, row, costs(own))
            costs = costs * joining_factor(clusters, data, row, &
                [(cluster, cluster=1, clusters%count)], costs)
            costs(own) = huge(saving)
        end associate
    end function is_priced

    !> For the rows of the block after `done`: those about to be skipped, and the next that is due.
    subroutine check_turns(state, clusters, finder, data, done)
        type(transfer_state), intent(in) :: state
        type(partition), intent(in) :: clusters
        type(center_finder), intent(in) :: finder
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: done

        type(transfer_state) :: copy  ! So that the check's work is not counted as waste
        real(dp) :: costs(clusters%count), saving, margin
        integer(int64) :: row, due
        integer :: own, other, listed(clusters%count + 1), count

        copy = state
        due = done
        if (.not. next_due_row(copy, clusters, finder%drift, due)) due = state%block%last + 1
        do row = done + 1, min(due, state%block%last)
            if (.not. is_priced(clusters, data, row, costs, saving)) cycle
            own = clusters%labels(row)
            other = state%second(row)
            if (state%phase == optimal_transfer) then
                other = state%block%targets(row - state%block%first + 1)
                call check_stored(finder, data, row, clusters%centers, [own, other])
                call forbid(minloc(costs, dim=1) /= other .and. (row < due .or. target_stands( &
                    state, clusters, finder, data, row, other)), &
                    "a row's target is not the cheapest cluster to join")
                call list_contenders(copy%block, clusters, finder, row, weight_of(data, row), &
                    minval(costs), listed, count)
                call forbid(all(listed(:count) /= minloc(costs, dim=1)), "a contender is missing")
            end if
            call forbid(row < due .and. costs(other) < saving, "a skipped row could gain")
            margin = (sqrt(costs(other)) - sqrt(saving)) * finder%screen%scale &
                * sqrt(max(0.0_dp, 1 - weight_of(data, row) / clusters%masses(own)))
            call forbid(state%margins(row) - sum(real(state%drift_or_void([own, other]), dp) &
                + finder%drift%recent([own, other])) > max(margin, 0.0_dp), &
                "a transfer margin is too wide")
        end do
    end subroutine check_turns

    subroutine check_handover(clusters, data, first, last, in_doubt)
        type(partition), intent(in) :: clusters
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: first, last
        logical, intent(in) :: in_doubt

        real(dp) :: costs(clusters%count), saving
        integer(int64) :: row

        do row = first, merge(0_int64, last, in_doubt)
            if (.not. is_priced(clusters, data, row, costs, saving)) cycle
            call forbid(minval(costs) < saving, "the handover passed a row that could gain")
        end do
    end subroutine check_handover
end module transfer_checks
