import Tinypool from 'tinypool';
import work from './work.cjs';

export const { echo, echoLater, fail, compute } = work;
export const echoMoved = (value) => Tinypool.move(value);
