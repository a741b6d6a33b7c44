//! Work for the card, which it does in order, and the memory that the work is on.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use cudarc::driver::sys::CUresult;
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DriverError, LaunchConfig, PinnedHostSlice, PushKernelArg};

use super::Card;
use super::card::failure;
use super::declare::Kernel;
use crate::{Error, Result};

/// An address on the card.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Pointer<T>(u64, PhantomData<T>);

impl<T> Pointer<T> {
    pub const NULL: Self = Self(0, PhantomData);

    /// So many items further on.
    pub fn skip(self, items: usize) -> Self {
        Self(self.0 + (items * size_of::<T>()) as u64, PhantomData)
    }
}

#[derive(Clone)]
pub struct Queue {
    pub card: Arc<Card>,
    stream: Arc<CudaStream>,
}

impl Queue {
    pub fn new(card: &Arc<Card>) -> Result<Self> {
        Ok(Self { card: Arc::clone(card), stream: card.context.new_stream().map_err(failure)? })
    }

    /// An array that holds nothing yet.
    pub fn memory<T>(&self) -> Memory<T> {
        Memory { queue: self.clone(), bytes: None, item: PhantomData }
    }

    pub fn zeros<T: Pod>(&self, length: usize) -> Result<Memory<T>> {
        let mut memory = self.memory();
        memory.room(length)?;
        Ok(memory)
    }

    pub fn copy_of<T: Pod>(&self, items: &[T]) -> Result<Memory<T>> {
        let mut memory = self.memory();
        memory.write(items)?;
        Ok(memory)
    }

    /// Host memory that the card can read at full speed.
    pub fn staging(&self, length: usize) -> Result<Staging> {
        // SAFETY: it is only ever written by the host, and then read by the card.
        let values = unsafe { self.card.context.alloc_pinned_with_flags(length, 0) };
        Ok(Staging { values: values.map_err(|_| Error::OutOfMemory(8 * length))?, copy: self.memory() })
    }

    pub fn launch<K: Kernel>(&self, blocks: usize, kernel: K) -> Result<()> {
        self.launch_with(blocks, 0, kernel)
    }

    /// The same, with so many bytes of shared memory for each block.
    pub fn launch_with<K: Kernel>(&self, blocks: usize, shared_bytes: usize, kernel: K) -> Result<()> {
        if blocks == 0 {
            return Ok(());
        }
        let blocks = u32::try_from(blocks).map_err(|_| Error::Card("the table is too large for it".into()))?;
        let (grid_dim, block_dim, shared_mem_bytes) = ((blocks, 1, 1), (K::THREADS, 1, 1), shared_bytes as u32);
        let mut launch = self.stream.launch_builder(&self.card.functions[K::NAME]);
        // SAFETY: the kernel's only parameter is a `K`. It is given no address of the host's, and all that the host reads
        // back is plain data.
        unsafe { launch.arg(&kernel).launch(LaunchConfig { grid_dim, block_dim, shared_mem_bytes }) }
            .map(drop)
            .map_err(failure)
    }

    /// Returns once the card has done all that is queued.
    pub fn wait(&self) -> Result<()> {
        self.stream.synchronize().map_err(failure)
    }
}

/// An array on the card. It grows as it is asked to hold more, and then holds zeros.
pub struct Memory<T> {
    queue: Queue,
    bytes: Option<CudaSlice<u8>>,
    item: PhantomData<T>,
}

impl<T: Pod> Memory<T> {
    /// Null if nothing has been put there.
    pub fn pointer(&self) -> Pointer<T> {
        Pointer(self.bytes.as_ref().map_or(0, |bytes| bytes.device_ptr(&self.queue.stream).0), PhantomData)
    }

    fn first_bytes(&mut self, length: usize) -> Result<&mut CudaSlice<u8>> {
        let (wanted, held) =
            (length.saturating_mul(size_of::<T>()).max(1), self.bytes.as_ref().map_or(0, CudaSlice::len));
        if wanted > held {
            self.bytes = None;
            self.bytes = match self.queue.stream.alloc_zeros(wanted.max(2 * held)) {
                Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => {
                    return Err(Error::CardIsFull { wanted, free: self.queue.card.free_bytes()? });
                }
                bytes => Some(bytes.map_err(failure)?),
            };
        }
        Ok(self.bytes.as_mut().expect("allocated"))
    }

    /// Room for a kernel to write so many items.
    pub fn room(&mut self, length: usize) -> Result<Pointer<T>> {
        self.first_bytes(length)?;
        Ok(self.pointer())
    }

    pub fn zeroed(&mut self, length: usize) -> Result<Pointer<T>> {
        let stream = Arc::clone(&self.queue.stream);
        stream.memset_zeros(&mut self.first_bytes(length)?.slice_mut(..length * size_of::<T>())).map_err(failure)?;
        Ok(self.pointer())
    }

    pub fn write(&mut self, items: &[T]) -> Result<Pointer<T>> {
        self.write_at(0, items)
    }

    /// Writes from some item on. To keep the earlier ones, there must be room already.
    pub fn write_at(&mut self, first: usize, items: &[T]) -> Result<Pointer<T>> {
        let stream = Arc::clone(&self.queue.stream);
        let mut bytes = self.first_bytes(first + items.len())?.slice_mut(first * size_of::<T>()..);
        stream.memcpy_htod(cast_slice::<T, u8>(items), &mut bytes).map_err(failure)?;
        Ok(self.pointer())
    }

    pub fn copy_from(&mut self, other: &Self, length: usize) -> Result<Pointer<T>> {
        let (stream, from) = (Arc::clone(&self.queue.stream), other.bytes.as_ref().expect("written"));
        stream.memcpy_dtod(&from.slice(..length * size_of::<T>()), self.first_bytes(length)?).map_err(failure)?;
        Ok(self.pointer())
    }

    /// Waits for the queue, and reads the first items.
    pub fn read_into(&self, items: &mut [T]) -> Result<()> {
        let from = self.bytes.as_ref().expect("written").slice(..size_of_val(items));
        self.queue.stream.memcpy_dtoh(&from, cast_slice_mut::<T, u8>(items)).map_err(failure)?;
        self.queue.wait()
    }

    pub fn read(&self, length: usize) -> Result<Vec<T>> {
        let mut items = bytemuck::zeroed_vec(length);
        self.read_into(&mut items).map(|()| items)
    }
}

/// Numbers on their way to the card.
pub struct Staging {
    values: PinnedHostSlice<f64>,
    copy: Memory<f64>,
}

impl Staging {
    /// Has `fill` write so many numbers, and sends them.
    pub fn send(&mut self, length: usize, fill: impl FnOnce(&mut [f64])) -> Result<Pointer<f64>> {
        let values = &mut self.values.as_mut_slice().map_err(failure)?[..length];
        fill(values);
        let sent = self.copy.write(values)?;
        // From pinned memory, the copy goes on after the call.
        self.copy.queue.wait().map(|()| sent)
    }
}
