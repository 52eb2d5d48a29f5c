!> Which cluster each row is in, and the centres that follow. Only this folder writes a partition.
module partitions
    use arenas, only: arena, take
    use datasets, only: dataset
    use drifts, only: center_drift, measure_drift
    use kinds, only: dp, int64
    use loops, only: loop, loop_chunk, run_loop
    use sums, only: cluster_sums, lay_out_sums, members_in, sum_cluster_afresh, &
        take_mean, take_plain_mean
    use tuning, only: center_values_in_a_chunk
    implicit none (type, external)
    private
    public :: lay_out_partition, start_partition, relabel, has_empty_cluster
    public :: center_on_mean, center_on_means, center_on_plain_means, move_center

    type, public :: partition
        integer :: count
        logical :: follows_sums  !< Whether the centres are the means that `totals` gives
        integer, pointer, contiguous :: labels(:) => null()
        real(dp), pointer, contiguous :: centers(:, :) => null(), weights(:) => null()
        !> How firmly a centre resists a transfer: its weight, or the length of a sum of unit rows.
        real(dp), pointer, contiguous :: masses(:) => null()
        real(dp), pointer, contiguous :: roundings(:) => null()  !< No exact mean is further off
        integer(int64), pointer, contiguous :: members(:) => null()  !< Rows of positive weight
        type(cluster_sums) :: totals
    end type partition

    type, extends(loop) :: centering
        type(partition), pointer :: clusters => null()
        type(center_drift), pointer :: drift => null()
        type(dataset) :: data
        logical :: after_moves
    contains
        procedure :: body => center_chunk
    end type centering

contains

    subroutine lay_out_partition(self, memory, rows, columns, count)
        type(partition), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns, count

        self%count = count
        call take(memory, self%labels, [rows])
        call take(memory, self%centers, [integer(int64) :: columns, count])
        call take(memory, self%roundings, [integer(int64) :: count])
        call take(memory, self%weights, [integer(int64) :: count])
        call take(memory, self%masses, [integer(int64) :: count])
        call take(memory, self%members, [integer(int64) :: count])
        call lay_out_sums(self%totals, memory, columns, count)
    end subroutine lay_out_partition

    subroutine start_partition(self, centers)
        type(partition), intent(inout) :: self
        real(dp), intent(in), contiguous :: centers(:, :)

        self%centers = centers
        self%weights = 0
        self%follows_sums = .false.
    end subroutine start_partition

    !> Changes labels alone. Module summing then brings the sums into line.
    subroutine relabel(self, count, rows, clusters)
        type(partition), intent(inout) :: self
        integer, intent(in) :: count, clusters(count)
        integer(int64), intent(in) :: rows(count)

        call scatter(size(self%labels, kind=int64), self%labels)
    contains
        subroutine scatter(length, labels)
            integer(int64), intent(in) :: length
            integer, intent(inout) :: labels(length)

            labels(rows) = clusters
        end subroutine scatter
    end subroutine relabel

    logical function has_empty_cluster(self)
        type(partition), intent(in) :: self

        integer :: cluster

        has_empty_cluster = .false.
        do cluster = 1, self%count
            if (members_in(self%totals, cluster) == 0) has_empty_cluster = .true.
        end do
    end function has_empty_cluster

    !> Puts a centre on its cluster's mean or, for unit rows, on the mean's direction.
    subroutine center_on_mean(self, drift, data, cluster, after_moves)
        type(partition), intent(inout) :: self
        type(center_drift), intent(inout) :: drift
        type(dataset), intent(in) :: data
        integer, intent(in) :: cluster
        logical, intent(in) :: after_moves  !< Whether rows have been taken out of its sum

        real(dp) :: length
        logical :: reliable

        associate (center => self%centers(:, cluster), rounding => self%roundings(cluster), &
                weight => self%weights(cluster))
            call take_mean(self%totals, cluster, data%spherical, center, rounding, weight, &
                reliable, length)
            if (after_moves .and. .not. reliable) then
                call sum_cluster_afresh(self%totals, data, self%labels, cluster)
                call take_mean(self%totals, cluster, data%spherical, center, rounding, weight, &
                    reliable, length)
            end if
            self%masses(cluster) = weight * length
            call measure_drift(drift, cluster, center)
        end associate
        self%members(cluster) = members_in(self%totals, cluster)
    end subroutine center_on_mean

    !> Likewise for every centre. From now on, transfers keep them so.
    subroutine center_on_means(self, drift, data, after_moves, threads)
        type(partition), intent(inout), target :: self
        type(center_drift), intent(inout), target :: drift
        type(dataset), intent(in) :: data
        logical, intent(in) :: after_moves
        integer, intent(in) :: threads

        type(centering) :: work

        work = centering(clusters=self, drift=drift, data=data, after_moves=after_moves)
        call run_loop(work, 1_int64, int(self%count, int64), &
            center_values_in_a_chunk / data%columns + 1, threads)
        self%follows_sums = .true.
    end subroutine center_on_means

    subroutine center_chunk(self, chunk)
        class(centering), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        integer :: cluster

        do cluster = int(chunk%first), int(chunk%last)
            call center_on_mean(self%clusters, self%drift, self%data, cluster, self%after_moves)
        end do
    end subroutine center_chunk

    !> Takes a centre off its mean, until the next center_on_means.
    subroutine move_center(self, drift, cluster, position)
        type(partition), intent(inout) :: self
        type(center_drift), intent(inout) :: drift
        integer, intent(in) :: cluster
        real(dp), intent(in), contiguous :: position(:)

        self%centers(:, cluster) = position
        call measure_drift(drift, cluster, position)
    end subroutine move_center

    !> Puts every centre on its mean as AS 136 rounds it. Transfers then keep running means.
    subroutine center_on_plain_means(self, drift)
        type(partition), intent(inout) :: self
        type(center_drift), intent(inout) :: drift

        integer :: cluster

        do cluster = 1, self%count
            call take_plain_mean(self%totals, cluster, self%centers(:, cluster), &
                self%weights(cluster))
            call measure_drift(drift, cluster, self%centers(:, cluster))
            self%members(cluster) = members_in(self%totals, cluster)
        end do
        self%masses = self%weights
    end subroutine center_on_plain_means
end module partitions
