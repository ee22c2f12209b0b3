//! Memory: an image that runs share, and the pages that one run has touched.

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::program::Format;

type Contents = LazyLock<Vec<u8>, Box<dyn FnOnce() -> Vec<u8> + Send>>;

/// What memory holds when a run starts; everything outside its segments is zero.
///
/// Clones share their segments, and a segment is only made when some run needs its values.
#[derive(Clone, Default)]
pub struct Image {
    segments: Vec<Segment>,
}

#[derive(Clone)]
struct Segment {
    address: u64,
    bytes: u64,
    contents: Arc<Contents>,
}

impl Image {
    /// Adds `bytes` bytes at `address`, over any earlier segment there. `make` is called at most
    /// once; where it gives fewer bytes, the rest is left as it was.
    pub fn add_lazy(
        &mut self,
        address: u64,
        bytes: u64,
        make: impl FnOnce() -> Vec<u8> + Send + 'static,
    ) {
        self.segments.push(Segment {
            address,
            bytes,
            contents: Arc::new(LazyLock::new(Box::new(make))),
        });
    }

    fn copy_into(&self, address: u64, buffer: &mut [u8]) {
        let end = address.saturating_add(buffer.len() as u64);
        for segment in &self.segments {
            let from = address.max(segment.address);
            if from < end.min(segment.address.saturating_add(segment.bytes)) {
                let source = segment
                    .contents
                    .get((from - segment.address) as usize..)
                    .unwrap_or_default();
                let target = &mut buffer[(from - address) as usize..];
                let common = source.len().min(target.len());
                target[..common].copy_from_slice(&source[..common]);
            }
        }
    }
}

const PAGE_BYTES: usize = 4096;
const RECENT_PAGES: usize = 256;
/// For the stack, and for what wrong paths touch.
const SPARE_BYTES: u64 = 256 << 20;

/// The memory of one run, copied from the image a page at a time.
pub struct Memory {
    image: Image,
    pages: Vec<Box<[u8; PAGE_BYTES]>>,
    places: FxHashMap<u64, usize>,
    /// A direct-mapped cache of `places`.
    recent: [(u64, usize); RECENT_PAGES],
}

impl Memory {
    pub(super) fn new(image: &Image) -> Self {
        let recent = [(u64::MAX, 0); RECENT_PAGES];
        Self {
            image: image.clone(),
            pages: Vec::new(),
            places: FxHashMap::default(),
            recent,
        }
    }

    /// Fails if the run has used far more memory than its data and a stack take.
    pub(super) fn check_extent(&self) -> crate::base::error::Result<()> {
        let data_bytes: u64 = self
            .image
            .segments
            .iter()
            .map(|segment| segment.bytes)
            .sum();
        if (self.pages.len() * PAGE_BYTES) as u64 > data_bytes + SPARE_BYTES {
            return Err(crate::base::error::Error::failed(
                "the simulated program ran far outside its data; if its subscripts are in range, try --evaluator binary",
            ));
        }
        Ok(())
    }

    /// The bytes from `address` on.
    pub fn bytes(&mut self, address: u64, count: usize) -> Vec<u8> {
        (0..count as u64)
            .map(|offset| self.rest_of_page(address.wrapping_add(offset))[0])
            .collect()
    }

    /// The value at `address`, as a register would hold it.
    #[inline(always)]
    pub fn load(&mut self, format: Format, address: u64) -> u64 {
        let address = format.align(address);
        let bits = match self.rest_of_page(address).first_chunk() {
            Some(bytes) => u64::from_le_bytes(*bytes),
            None => self.load_across_pages(format, address),
        };
        format.unpack(bits)
    }

    #[cold]
    fn load_across_pages(&mut self, format: Format, address: u64) -> u64 {
        let bytes = self.bytes(address, format.bytes());
        (bytes.iter()).rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    #[inline(always)]
    pub(super) fn store(&mut self, format: Format, address: u64, value: u64) {
        let address = format.align(address);
        let bits = format.pack(value);
        if let Some(bytes) = self.rest_of_page(address).first_chunk_mut() {
            let mask = u64::MAX >> (64 - 8 * format.bytes());
            *bytes = (u64::from_le_bytes(*bytes) & !mask | bits & mask).to_le_bytes();
        } else {
            self.store_across_pages(format, address, bits);
        }
    }

    #[cold]
    fn store_across_pages(&mut self, format: Format, address: u64, bits: u64) {
        for (offset, &byte) in bits.to_le_bytes()[..format.bytes()].iter().enumerate() {
            self.rest_of_page(address.wrapping_add(offset as u64))[0] = byte;
        }
    }

    #[inline(always)]
    fn rest_of_page(&mut self, address: u64) -> &mut [u8] {
        let number = address / PAGE_BYTES as u64;
        let slot = (number ^ number >> 8) as usize % RECENT_PAGES;
        if self.recent[slot].0 != number {
            self.recent[slot] = (number, self.place(number));
        }
        &mut self.pages[self.recent[slot].1][address as usize % PAGE_BYTES..]
    }

    #[cold]
    fn place(&mut self, number: u64) -> usize {
        *self.places.entry(number).or_insert_with(|| {
            let mut page = Box::new([0; PAGE_BYTES]);
            self.image
                .copy_into(number * PAGE_BYTES as u64, &mut page[..]);
            self.pages.push(page);
            self.pages.len() - 1
        })
    }
}
