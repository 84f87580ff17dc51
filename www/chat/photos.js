/** No common model looks at more. */
const MAX_SIDE = 2048;
/** A picture of this size is sent as it is, if its sides fit. */
const SMALL_BYTES = 1 << 20;
const QUALITY = 0.85;

/**
 * A large photo as a JPEG that is quick to send. Any other file is given back as it is.
 * @param {File} file
 */
export async function shrunk(file) {
  const picture = await createImageBitmap(file).catch(() => undefined);
  if (!picture) return file;
  try {
    const scale = Math.min(1, MAX_SIDE / Math.max(picture.width, picture.height));
    // A browser may decode kinds that no model takes.
    const isRare = /^image\/(?!png|jpeg|gif|webp)/.test(file.type);
    if (scale === 1 && file.size <= SMALL_BYTES && !isRare) return file;
    const canvas = new OffscreenCanvas(Math.ceil(picture.width * scale), Math.ceil(picture.height * scale));
    const context = canvas.getContext('2d');
    if (!context) return file;
    // A JPEG has no transparency, which would turn black.
    Object.assign(context, { fillStyle: 'white', imageSmoothingQuality: 'high' }).fillRect(
      0,
      0,
      canvas.width,
      canvas.height,
    );
    context.drawImage(picture, 0, 0, canvas.width, canvas.height);
    const smaller = await canvas.convertToBlob({ type: 'image/jpeg', quality: QUALITY });
    return scale < 1 || isRare || smaller.size < file.size
      ? new File([smaller], file.name.replace(/(\.\w+)?$/, '.jpg'))
      : file;
  } finally {
    picture.close();
  }
}
